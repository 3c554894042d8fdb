exports_files(["RELEASE"])
