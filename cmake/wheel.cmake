# What only the wheel has: the Python binding, the markers library, the vendors' sources, and the
# libraries that travel with them.

find_package(Python REQUIRED COMPONENTS Interpreter Development.Module)
find_package(nanobind CONFIG REQUIRED)
cmake_path(GET Python_EXECUTABLE PARENT_PATH python_bin)
find_program(PATCHELF patchelf HINTS "${python_bin}" REQUIRED)

file(GLOB binding_sources CONFIGURE_DEPENDS src/python/*.cpp src/record/python/*.cpp)
nanobind_add_module(_core NOMINSIZE NOSTRIP NB_SUPPRESS_WARNINGS ${binding_sources})
unite_folders(_core)
target_link_libraries(_core PRIVATE opscope_core)

# NVIDIA's wheels share one folder of headers.
execute_process(
  COMMAND "${Python_EXECUTABLE}" -c
          "import importlib.metadata as m; print(next(f for f in m.files('nvidia-cuda-cupti') if f.match('cupti.h')).locate().parent)"
  OUTPUT_VARIABLE nvidia_include_dir OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)

# A library that stands alone and is never unloaded, since other libraries keep pointers into it.
function(add_plugin target folder)
  file(GLOB sources CONFIGURE_DEPENDS ${folder}/*.cpp)
  add_library(${target} MODULE ${sources})
  target_include_directories(${target} PRIVATE src)
  target_include_directories(${target} SYSTEM PRIVATE "${nvidia_include_dir}")
  target_compile_options(${target} PRIVATE -Wall -Wextra)
  target_link_options(${target} PRIVATE LINKER:-z,nodelete)
  target_link_libraries(${target} PRIVATE Threads::Threads ${CMAKE_DL_LIBS})
endfunction()
add_plugin(opscope_markers src/record/markers/library)
add_plugin(opscope_cupti src/record/cupti)

# Installers keep the scripts and data folders side by side, but not a fixed way from the package. So the
# program has its own copy of the libraries.
set_target_properties(_core PROPERTIES INSTALL_RPATH "$ORIGIN/lib")
set_target_properties(opscope PROPERTIES INSTALL_RPATH "$ORIGIN/../lib/opscope")
# RPATH, unlike RUNPATH, leaves the interpreter's own search path in force. Without that, importing opscope
# before torch in a conda environment would load the system's older libstdc++, and torch would not import.
target_link_options(_core PRIVATE LINKER:--disable-new-dtags)
install(TARGETS _core opscope_markers opscope_cupti DESTINATION opscope)
add_custom_command(
  TARGET _core POST_BUILD
  COMMAND "${Python_EXECUTABLE}" "${CMAKE_CURRENT_LIST_DIR}/write_stubs.py" $<TARGET_FILE:_core> _questions.pyi)
install(FILES "${CMAKE_BINARY_DIR}/_questions.pyi" DESTINATION opscope)
install(TARGETS opscope DESTINATION "${SKBUILD_SCRIPTS_DIR}")
# These are compiled on first use, against the user's torch, ROCm or PTI.
foreach(file IN ITEMS records.h appender.h switchboard.h torch/interface.h torch/adapter/adapter.cpp
                      loaded_library.h device/interface.h device/vendor.h)
  cmake_path(GET file PARENT_PATH folder)
  install(FILES src/record/${file} DESTINATION opscope/sources/record/${folder})
endforeach()
install(DIRECTORY src/record/rocm src/record/pti DESTINATION opscope/sources/record)
install(CODE "
  cmake_policy(VERSION 3.25)
  set(PATCHELF \"${PATCHELF}\")
  include(\"${CMAKE_CURRENT_LIST_DIR}/bundle.cmake\")
  set(package \"\${CMAKE_INSTALL_PREFIX}/opscope\")
  bundle_libraries(\"$<TARGET_FILE:_core>\" \"\${package}/$<TARGET_FILE_NAME:_core>\" \"\${package}/lib\")
  bundle_libraries(\"$<TARGET_FILE:opscope>\" \"${SKBUILD_SCRIPTS_DIR}/opscope\" \"${SKBUILD_DATA_DIR}/lib/opscope\")
  bundle_licences(\"${CMAKE_CURRENT_LIST_DIR}/debian-packages.txt\" \"${SKBUILD_METADATA_DIR}/licenses/libraries\")
")
