# The libraries that stepscope links, as the one target stepscope_dependencies.
add_library(stepscope_dependencies INTERFACE)

function(require_library header library package)
  string(MAKE_C_IDENTIFIER ${package} key)
  find_path(${key}_INCLUDE_DIR ${header})
  if(library)
    find_library(${key}_LIBRARY ${library})
  endif()
  if(NOT ${key}_INCLUDE_DIR OR (library AND NOT ${key}_LIBRARY))
    message(FATAL_ERROR "${header} or its library is missing. Install ${package}, or run scripts/run to install all.")
  endif()
  target_include_directories(stepscope_dependencies SYSTEM INTERFACE ${${key}_INCLUDE_DIR})
  target_link_libraries(stepscope_dependencies INTERFACE ${${key}_LIBRARY})
endfunction()

require_library(zlib.h z zlib1g-dev)
require_library(isa-l/crc.h isal libisal-dev)
require_library(yajl/yajl_parse.h yajl libyajl-dev)
require_library(pcre2.h pcre2-8 libpcre2-dev)
require_library(sqlite3.h sqlite3 libsqlite3-dev)
require_library(histedit.h edit libedit-dev)
require_library(xxhash.h "" libxxhash-dev) # Compiled inline from its header.

find_package(Threads REQUIRED)
target_link_libraries(stepscope_dependencies INTERFACE Threads::Threads m)
