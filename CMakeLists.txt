cmake_minimum_required(VERSION 3.18...3.30)
project(edgeaad VERSION 0.1.0 LANGUAGES C)

option(EAAD_PYTHON "Build the Python extension instead of installing the library" OFF)
option(EAAD_STRICT "Treat warnings as errors" OFF)

set(CMAKE_C_STANDARD 11)
set(CMAKE_C_VISIBILITY_PRESET hidden)
if(NOT CMAKE_BUILD_TYPE AND NOT CMAKE_CONFIGURATION_TYPES)
  set(CMAKE_BUILD_TYPE Release)
endif()
if(NOT MSVC)
  set(warnings -Wall -Wextra -Wconversion -Wshadow $<$<BOOL:${EAAD_STRICT}>:-Werror>)
endif()

file(GLOB sources CONFIGURE_DEPENDS csrc/src/*.c)

# An instruction set's flags reach its own files only; the choice among them is made at run time.
set(isas portable)
if(CMAKE_SYSTEM_PROCESSOR MATCHES "^(x86_64|AMD64|amd64)$" AND NOT MSVC)
  list(APPEND isas avx2 avx512)
  set(avx2_flags -mavx2)
  set(avx512_flags -mavx512f -mavx512bw -mavx512vl -mavx512vnni)
elseif(CMAKE_SYSTEM_PROCESSOR MATCHES "^(aarch64|arm64)$")
  list(APPEND isas neon)
endif()
foreach(isa IN LISTS isas)
  file(GLOB kernels CONFIGURE_DEPENDS csrc/kernels/*/isa_${isa}.c)
  set_source_files_properties(${kernels} PROPERTIES COMPILE_OPTIONS "${${isa}_flags}")
  list(APPEND sources ${kernels})
  string(TOUPPER "EAAD_HAVE_${isa}" have_isa)
  list(APPEND have_isas ${have_isa})
endforeach()

add_library(edgeaad ${sources})
set_target_properties(edgeaad PROPERTIES POSITION_INDEPENDENT_CODE ON)
target_include_directories(edgeaad PUBLIC csrc/include PRIVATE csrc/src csrc/kernels)
target_compile_definitions(edgeaad PRIVATE ${have_isas} $<$<BOOL:${BUILD_SHARED_LIBS}>:EAAD_EXPORT>)
target_compile_options(edgeaad PRIVATE ${warnings})

if(EAAD_PYTHON)
  find_package(Python REQUIRED COMPONENTS Interpreter Development.SABIModule)
  set(headers ${PROJECT_SOURCE_DIR}/csrc/include/edgeaad.h
              ${PROJECT_SOURCE_DIR}/csrc/binding/quantize.h)
  add_custom_command(
    OUTPUT _core.c
    COMMAND Python::Interpreter ${PROJECT_SOURCE_DIR}/tools/emit_binding.py _core.c ${headers}
    DEPENDS tools/emit_binding.py ${headers})
  python_add_library(_core MODULE USE_SABI 3.11 WITH_SOABI _core.c csrc/binding/quantize.c)
  set_source_files_properties(csrc/binding/quantize.c PROPERTIES COMPILE_OPTIONS "${warnings}")
  target_include_directories(_core PRIVATE csrc/binding)
  target_link_libraries(_core PRIVATE edgeaad)
  install(TARGETS _core DESTINATION edgeaad)
  install(DIRECTORY boards DESTINATION edgeaad)
else()
  install(TARGETS edgeaad)
  install(FILES csrc/include/edgeaad.h TYPE INCLUDE)
endif()
