static const char *last_error = "";

int fail(const char *message) {
  last_error = message;
  return -1;
}

extern "C" const char *MXGetLastError() { return last_error; }
