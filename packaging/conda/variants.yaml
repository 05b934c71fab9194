c_compiler: [gcc]
c_compiler_version: ["16.2"]
cxx_compiler: [gxx]
cxx_compiler_version: ["16.2"]
c_stdlib: [sysroot]
c_stdlib_version: ["2.28"]  # the oldest glibc that the package runs on
