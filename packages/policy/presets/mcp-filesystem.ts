/** What the tools of the reference MCP filesystem server do, under any server name. */
export const MCP_FILESYSTEM = `\
tools:
  read_file: &reads { accesses: ["read file:{path?}"] }
  read_text_file: *reads
  read_media_file: *reads
  get_file_info: *reads
  list_directory: *reads
  list_directory_with_sizes: *reads
  directory_tree: { accesses: ["read file:{path?}/**"], globs: { exclude: excludePatterns } }
  search_files: { accesses: ["read file:{path?}/**"], globs: { include: pattern, exclude: excludePatterns } }
  read_multiple_files: { accesses: ["read file:{paths?}"] }
  write_file: { accesses: ["write file:{path?}"] }
  edit_file: { accesses: ["read,write file:{path?}"] }
  create_directory: { accesses: ["write file:{path?}"] }
  move_file: { accesses: ["read,write file:{source?}/**", "write file:{destination?}/**"] }
`
