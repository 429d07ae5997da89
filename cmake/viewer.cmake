# What only the program has: the viewer's page, and the server for it.
embed_files(ss_viewer_files ROOTS ${PROJECT_SOURCE_DIR} FILES README.md)
target_sources(stepscope PRIVATE ss_viewer_files.c)
