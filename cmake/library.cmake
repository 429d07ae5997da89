# libstepscope: the same objects as the program's, of which only what is marked SS_API can be seen.
add_library(stepscope_library SHARED $<TARGET_OBJECTS:stepscope_core>)
set_target_properties(
  stepscope_library PROPERTIES OUTPUT_NAME stepscope EXPORT_NAME stepscope LINKER_LANGUAGE C VERSION ${PROJECT_VERSION}
                               SOVERSION ${PROJECT_VERSION_MAJOR})
target_link_libraries(stepscope_library PRIVATE stepscope_dependencies)
target_link_options(
  stepscope_library PRIVATE $<TARGET_PROPERTY:stepscope_core,INTERFACE_LINK_OPTIONS>
  LINKER:--version-script=${PROJECT_SOURCE_DIR}/cmake/exported.map LINKER:--no-undefined LINKER:--gc-sections)

# With this folder on PYTHONPATH, Python imports the packages of the checkout, and not the recorder's sitecustomize.
file(MAKE_DIRECTORY ${PROJECT_BINARY_DIR}/python-path)
foreach(package stepscope stepscope_recorder)
  file(CREATE_LINK ${PROJECT_SOURCE_DIR}/python/${package} ${PROJECT_BINARY_DIR}/python-path/${package} SYMBOLIC)
endforeach()
