cmake_minimum_required(VERSION 3.21...3.30)

file(STRINGS csrc/include/edgeaad.h version REGEX "^#define EAAD_VERSION_(MAJOR|MINOR|PATCH) ")
list(TRANSFORM version REPLACE ".* " "")
list(JOIN version . version)
project(edgeaad VERSION ${version} LANGUAGES C)

option(EAAD_PYTHON "Build the Python extension instead of installing the library" OFF)
option(EAAD_SHARED "Build the shared library beside the static one" ${PROJECT_IS_TOP_LEVEL})
option(EAAD_FLOAT "Build the Riemannian decoder, the only part that needs floating point" ON)
option(EAAD_STANET "Build the STAnet decoder" ON)
option(EAAD_STRICT "Treat warnings as errors" OFF)

set(CMAKE_C_STANDARD 11)
set(CMAKE_C_VISIBILITY_PRESET hidden)
if(PROJECT_IS_TOP_LEVEL AND NOT CMAKE_BUILD_TYPE AND NOT CMAKE_CONFIGURATION_TYPES)
  set(CMAKE_BUILD_TYPE Release)
endif()
if(NOT MSVC)
  # -Wpedantic and -Wvla keep out what MSVC lacks.
  set(warnings -Wall -Wextra -Wconversion -Wshadow -Wpedantic -Wvla
               $<$<BOOL:${EAAD_STRICT}>:-Werror>)
  # Fused multiply-adds round differently, and only some CPUs have them.
  set(exact_floats -ffp-contract=off)
endif()

# Every file of the library. What a build cannot use, or does not want, is dropped below.
set(sources
    csrc/kernels/audio/isa_avx2.c
    csrc/kernels/audio/isa_neon.c
    csrc/kernels/audio/isa_portable.c
    csrc/kernels/eeg/isa_avx2.c
    csrc/kernels/eeg/isa_avx512.c
    csrc/kernels/eeg/isa_neon.c
    csrc/kernels/eeg/isa_portable.c
    csrc/kernels/matrix/isa_avx2.c
    csrc/kernels/matrix/isa_avx512.c
    csrc/kernels/matrix/isa_neon.c
    csrc/kernels/matrix/isa_portable.c
    csrc/kernels/net/isa_avx2.c
    csrc/kernels/net/isa_neon.c
    csrc/kernels/net/isa_portable.c
    csrc/src/aligner.c
    csrc/src/band_filter.c
    csrc/src/batch.c
    csrc/src/belief.c
    csrc/src/blend.c
    csrc/src/branch.c
    csrc/src/cca.c
    csrc/src/clock_fit.c
    csrc/src/conditioner.c
    csrc/src/correlation.c
    csrc/src/csp.c
    csrc/src/decoder.c
    csrc/src/direction.c
    csrc/src/downsampler.c
    csrc/src/eeg_kernels.c
    csrc/src/eigen.c
    csrc/src/engine.c
    csrc/src/envelope.c
    csrc/src/filter_repair.c
    csrc/src/filter_set.c
    csrc/src/fixed.c
    csrc/src/gammatone.c
    csrc/src/gate.c
    csrc/src/health.c
    csrc/src/intake.c
    csrc/src/isa.c
    csrc/src/learner.c
    csrc/src/meter.c
    csrc/src/model.c
    csrc/src/music.c
    csrc/src/receiver.c
    csrc/src/reconstruction.c
    csrc/src/resampler.c
    csrc/src/riemannian.c
    csrc/src/self_taught.c
    csrc/src/sender.c
    csrc/src/smoother.c
    csrc/src/solver.c
    csrc/src/stanet.c
    csrc/src/stanet_decoder.c
    csrc/src/status.c
    csrc/src/teacher.c
    csrc/src/tracker.c
    csrc/src/trust.c
    csrc/src/version.c
    csrc/src/whitened.c
    csrc/src/whitener.c)

# An instruction set's flags reach its own files only; the choice among them is made at run time.
set(isas portable)
if(CMAKE_SYSTEM_PROCESSOR MATCHES "^(x86_64|AMD64|amd64)$" AND NOT MSVC)
  list(APPEND isas avx2 avx512)
  set(avx2_flags -mavx2)
  set(avx512_flags -mavx512f -mavx512bw -mavx512vl -mavx512vnni)
  if(MINGW AND CMAKE_C_COMPILER_ID STREQUAL GNU) # which may spill vectors to a misaligned stack
    list(APPEND avx2_flags -Wa,-muse-unaligned-vector-move)
    list(APPEND avx512_flags -Wa,-muse-unaligned-vector-move)
  endif()
elseif(CMAKE_SYSTEM_PROCESSOR MATCHES "^(aarch64|arm64)$")
  list(APPEND isas neon)
endif()
foreach(source IN LISTS sources)
  if(source MATCHES "/isa_(.+)\\.c$")
    if(CMAKE_MATCH_1 IN_LIST isas)
      set_source_files_properties(${source} PROPERTIES COMPILE_OPTIONS "${${CMAKE_MATCH_1}_flags}")
    else()
      list(REMOVE_ITEM sources ${source})
    endif()
  endif()
endforeach()
string(TOUPPER "${isas}" definitions)
list(TRANSFORM definitions PREPEND EAAD_HAVE_)

if(EAAD_PYTHON AND NOT (EAAD_FLOAT AND EAAD_STANET))
  message(FATAL_ERROR "The Python extension needs every decoder: leave EAAD_FLOAT and EAAD_STANET on")
endif()
if(NOT EAAD_FLOAT)
  list(FILTER sources EXCLUDE REGEX "csrc/(src/riemannian.c|kernels/matrix/[^/]*)$")
  list(APPEND definitions EAAD_WITHOUT_RIEMANNIAN)
endif()
if(NOT EAAD_STANET)
  list(FILTER sources EXCLUDE REGEX "csrc/(src/stanet|kernels/net/)[^/]*$")
  list(APPEND definitions EAAD_WITHOUT_STANET)
endif()

# `kind` is static or shared. Users link edgeaad::<kind>, installed or by add_subdirectory.
function(eaad_add_library target kind)
  string(TOUPPER ${kind} type)
  add_library(${target} ${type} ${sources})
  add_library(edgeaad::${kind} ALIAS ${target})
  set_target_properties(${target} PROPERTIES EXPORT_NAME ${kind} OUTPUT_NAME edgeaad)
  target_include_directories(${target} PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/csrc/include>
                                       PRIVATE csrc/src csrc/kernels)
  target_compile_definitions(${target} PRIVATE ${definitions})
  target_compile_options(${target} PRIVATE ${warnings} ${exact_floats})
  set(libraries ${libraries} ${target} PARENT_SCOPE)
endfunction()

set(libraries)
get_property(has_shared_libraries GLOBAL PROPERTY TARGET_SUPPORTS_SHARED_LIBS)
eaad_add_library(edgeaad static)
set_target_properties(edgeaad PROPERTIES POSITION_INDEPENDENT_CODE ${has_shared_libraries})
if(MSVC) # where the DLL's import library is edgeaad.lib
  set_target_properties(edgeaad PROPERTIES OUTPUT_NAME edgeaad_static)
endif()
if(EAAD_SHARED AND has_shared_libraries AND NOT EAAD_PYTHON)
  eaad_add_library(edgeaad_shared shared)
  set_target_properties(
    edgeaad_shared PROPERTIES DEFINE_SYMBOL EAAD_EXPORT VERSION ${PROJECT_VERSION}
                              SOVERSION ${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR})
endif()

if(EAAD_PYTHON)
  find_package(Python REQUIRED COMPONENTS Interpreter Development.SABIModule)
  set(binding decisions json_rows nmf quantize table)
  list(TRANSFORM binding PREPEND ${PROJECT_SOURCE_DIR}/csrc/binding/)
  list(TRANSFORM binding APPEND .h OUTPUT_VARIABLE headers)
  list(TRANSFORM binding APPEND .c OUTPUT_VARIABLE helpers)
  list(PREPEND headers ${PROJECT_SOURCE_DIR}/csrc/include/edgeaad.h)
  list(APPEND helpers csrc/binding/nmf_avx2.c)
  add_custom_command(
    OUTPUT _core.c
    COMMAND Python::Interpreter ${PROJECT_SOURCE_DIR}/tools/emit_binding.py _core.c ${headers}
    DEPENDS tools/emit_binding.py ${headers})
  python_add_library(_core MODULE USE_SABI 3.11 WITH_SOABI _core.c ${helpers})
  set_source_files_properties(${helpers} PROPERTIES COMPILE_OPTIONS "${warnings}")
  # GCC does not vectorise a comparison that might trap, nor unroll unasked.
  set_property(SOURCE csrc/binding/quantize.c APPEND PROPERTY
               COMPILE_OPTIONS "$<$<C_COMPILER_ID:GNU>:-fno-trapping-math;-funroll-loops>")
  target_include_directories(_core PRIVATE csrc/binding csrc/kernels)
  target_link_libraries(_core PRIVATE edgeaad $<$<BOOL:${UNIX}>:m>)
  install(TARGETS _core DESTINATION edgeaad)
  install(DIRECTORY boards DESTINATION edgeaad)
elseif(PROJECT_IS_TOP_LEVEL)
  include(csrc/package/install.cmake)
endif()
