# SPDX-License-Identifier: MIT
# find_package(Heddle) gives these, the last three if they are installed:
#
#   Heddle::gpu                    libgpu and <gpu/gpu.h>
#   Heddle::cudart, Heddle::cuda   the CUDA libraries, for a program that always runs on Heddle
#   Heddle::heddle                 the command, as in add_test(COMMAND Heddle::heddle run ...)

function(_heddle_import_targets)
  get_filename_component(prefix "${CMAKE_CURRENT_LIST_DIR}" REALPATH)
  get_filename_component(prefix "${prefix}/../../.." ABSOLUTE)

  add_library(Heddle::gpu SHARED IMPORTED)
  set_target_properties(Heddle::gpu PROPERTIES IMPORTED_LOCATION "${prefix}/lib/libgpu.so.1"
    INTERFACE_INCLUDE_DIRECTORIES "${prefix}/include")

  foreach(name cuda cudart)
    if(EXISTS "${prefix}/lib/heddle/lib${name}.so")
      get_filename_component(file "${prefix}/lib/heddle/lib${name}.so" REALPATH)
      add_library(Heddle::${name} SHARED IMPORTED)
      set_target_properties(Heddle::${name} PROPERTIES IMPORTED_LOCATION "${file}")
    endif()
  endforeach()

  if(EXISTS "${prefix}/bin/heddle")
    add_executable(Heddle::heddle IMPORTED)
    set_target_properties(Heddle::heddle PROPERTIES IMPORTED_LOCATION "${prefix}/bin/heddle")
  endif()
endfunction()

if(NOT TARGET Heddle::gpu)
  _heddle_import_targets()
endif()
