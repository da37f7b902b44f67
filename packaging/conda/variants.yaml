c_compiler:
  - if: osx
    then: clang
    else: gcc
c_compiler_version:
  - if: osx
    then: "19"
    else: "14"
c_stdlib:
  - if: osx
    then: macosx_deployment_target
    else: sysroot
c_stdlib_version:
  - if: osx
    then: "11.0"
    else: "2.17"
rust_compiler:
  - rust
rust_compiler_version:
  - "1.94"
