import { words } from '../common/walk.js'

/** Built-in functions that change nothing. */
export const READING_FUNCTIONS = words(`
  abs acos acosh asin asinh atan atan2 atanh avg bm25 ceil ceiling changes char coalesce concat concat_ws cos cosh
  count cume_dist date datetime degrees dense_rank exp first_value floor format glob group_concat hex highlight if
  ifnull iif instr json json_array json_array_insert json_array_length json_error_position json_extract
  json_group_array json_group_object json_insert json_object json_patch json_pretty json_quote json_remove
  json_replace json_set json_type json_valid jsonb jsonb_array jsonb_array_insert jsonb_extract jsonb_group_array
  jsonb_group_object jsonb_insert jsonb_object jsonb_patch jsonb_remove jsonb_replace jsonb_set julianday lag
  last_insert_rowid last_value lead length like likelihood likely ln log log10 log2 lower ltrim match matchinfo max
  median min mod nth_value ntile nullif octet_length offsets percent_rank percentile percentile_cont percentile_disc
  pi pow power printf quote radians random randomblob rank regexp replace round row_number rtrim sign sin sinh snippet
  soundex sqlite_compileoption_get sqlite_compileoption_used sqlite_source_id sqlite_version sqrt strftime string_agg
  substr substring subtype sum tan tanh time timediff total total_changes trim trunc typeof unhex unicode unistr
  unistr_quote unixepoch unlikely upper zeroblob`)

/** They describe or check the table that their argument names. */
export const PRAGMAS_ON_A_TABLE = words(`
  foreign_key_check foreign_key_list index_list integrity_check quick_check table_info table_list table_xinfo`)

/** They only read, with an argument or without. */
export const PRAGMAS_THAT_LIST = words(`
  collation_list compile_options database_list function_list index_info index_xinfo module_list pragma_list`)

/** Without an argument they report a setting. With one they change it. */
export const PRAGMAS_THAT_REPORT = words(`
  analysis_limit application_id auto_vacuum automatic_index busy_timeout cache_size cache_spill cell_size_check
  checkpoint_fullfsync data_version defer_foreign_keys encoding foreign_keys freelist_count fullfsync hard_heap_limit
  ignore_check_constraints journal_mode journal_size_limit legacy_alter_table locking_mode max_page_count mmap_size
  page_count page_size query_only read_uncommitted recursive_triggers reverse_unordered_selects schema_version
  secure_delete soft_heap_limit synchronous temp_store threads trusted_schema user_version wal_autocheckpoint
  writable_schema`)
