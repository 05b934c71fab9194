# OpenCV has an environment of its own, beside the main one.
find_path(OPENCV_HEADERS opencv2/dnn/dnn.hpp HINTS ${environment}-opencv/include PATH_SUFFIXES opencv5)
if(NOT OPENCV_HEADERS OR NOT OPENCV_HEADERS MATCHES "opencv5/?$")
  message(STATUS "Skipping the opencv target: the headers of OpenCV 5 were not found")
  return()
endif()
cmake_path(SET opencv_prefix NORMALIZE "${OPENCV_HEADERS}/../..")
file(CREATE_LINK ${opencv_prefix} ${folder}/env-opencv SYMBOLIC)
install(CODE "set(link \"\$ENV{DESTDIR}\${CMAKE_INSTALL_PREFIX}/lib/opsieve/env-opencv\")
  if(NOT EXISTS \"\${link}\")
    file(CREATE_LINK \"${opencv_prefix}\" \"\${link}\" SYMBOLIC)
  endif()")

opsieve_plugin(opencv)
target_link_libraries(opencv_plugin PRIVATE opsieve_base)
target_include_directories(opencv_plugin PRIVATE ..)
target_include_directories(opencv_plugin SYSTEM PRIVATE ${OPENCV_HEADERS})

# OpenCV's symbols stay undefined here: they come from whichever build the plug-in has opened.
add_library(opencv_calls MODULE dnn/ends.cpp dnn/errors.cpp dnn/model.cpp dnn/tensors.cpp)
target_include_directories(opencv_calls PRIVATE ..)
target_include_directories(opencv_calls SYSTEM PRIVATE ${OPENCV_HEADERS})
install(TARGETS opencv_calls DESTINATION lib/opsieve)
add_dependencies(opencv_plugin opencv_calls)
