# The library and a program for each C file here. tools/check_c.py builds and runs them.
cmake_minimum_required(VERSION 3.21...3.30)
project(edgeaad_tests LANGUAGES C)

option(EAAD_EMULATE_X86 "Compile the AVX2 and AVX-512 kernels against SIMDe, for any CPU" OFF)

set(CMAKE_C_STANDARD 11)
add_subdirectory(../.. edgeaad)

if(EAAD_EMULATE_X86)
  file(GLOB kernels ../../csrc/kernels/*/isa_avx*.c)
  set_source_files_properties(${kernels} TARGET_DIRECTORY edgeaad PROPERTIES COMPILE_OPTIONS -Wno-psabi)
  target_include_directories(edgeaad SYSTEM PRIVATE emulated)
  target_compile_options(edgeaad PRIVATE "-D__builtin_cpu_supports(feature)=1")
endif()

file(GLOB programs CONFIGURE_DEPENDS *.c)
foreach(source IN LISTS programs)
  get_filename_component(program ${source} NAME_WE)
  add_executable(${program} ${source})
  target_link_libraries(${program} PRIVATE edgeaad)
  target_compile_options(${program} PRIVATE -Wall -Wextra -Wconversion -Wshadow -Werror)
endforeach()
