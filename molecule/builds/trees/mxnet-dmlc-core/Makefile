# A stand-in for the submodule dmlc-core, which reads MXNet's configuration from its own folder.
include $(config)

libdmlc.a: error.o
	$(AR) rcs $@ $^

error.o: error.cc
	$(CXX) -c -fPIC -o $@ $<
