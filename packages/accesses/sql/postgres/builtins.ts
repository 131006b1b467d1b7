import { words } from '../common/walk.js'

/** Functions that report on the catalog and on statistics. */
export const READING_FAMILIES = /^(?:pg_(?:stat_)?get_\w+|pg_\w+_is_visible|has_\w+_privilege)$/

/** Functions that change nothing and read no table: PostgreSQL's own, and those of its common extensions. */
export const READING_FUNCTIONS = words(`
  abbrev abs acldefault aclexplode acos acosd acosh age akeys any_value area armor array_agg array_append array_cat
  array_dims array_fill array_length array_lower array_ndims array_position array_positions array_prepend array_remove
  array_replace array_reverse array_sample array_shuffle array_sort array_to_json array_to_string array_to_tsvector
  array_upper ascii asin asind asinh atan atan2 atan2d atand atanh avals avg bit bit_and bit_count bit_length bit_or
  bit_xor bool bool_and bool_or bound_box box bpchar broadcast btrim cardinality casefold cash_words cbrt ceil ceiling
  center char char_length character_length chr cidr circle clock_timestamp col_description concat concat_ws convert
  convert_from convert_to corr cos cosd cosh cosine_distance cot cotd count covar_pop covar_samp crc32 crc32c crypt
  cume_dist current_database current_query current_schema current_schemas current_setting current_user currval date
  date_add date_bin date_part date_subtract date_trunc datemultirange daterange dearmor decode decrypt decrypt_iv
  defined degrees dense_rank diagonal diameter difference digest div dmetaphone dmetaphone_alt each earth_box
  earth_distance encode encrypt encrypt_iv enum_first enum_last enum_range erf erfc every exist exists_all exists_any
  exp extract factorial family fetchval first first_value float4 float8 floor format format_type gamma gcd
  gen_random_bytes gen_random_uuid gen_salt generate_series generate_subscripts geometrytype get_bit get_byte
  get_current_ts_config getdatabaseencoding height hmac host hostmask hstore hstore_to_array hstore_to_json
  hstore_to_json_loose hstore_to_jsonb hstore_to_jsonb_loose hstore_to_matrix index inet_client_addr inet_client_port
  inet_merge inet_same_family inet_server_addr inet_server_port initcap inner_product int2 int4 int4multirange
  int4range int8 int8multirange int8range interpolate interval is_normalized isclosed isdefined isempty isexists
  isfinite ishorizontal isopen isparallel isperp isvertical json_agg json_agg_strict json_array_elements
  json_array_elements_text json_array_length json_build_array json_build_object json_each json_each_text
  json_extract_path json_extract_path_text json_object json_object_agg json_object_agg_strict json_object_agg_unique
  json_object_keys json_populate_record json_populate_recordset json_strip_nulls json_to_record json_to_recordset
  json_to_tsvector json_typeof jsonb_agg jsonb_agg_strict jsonb_array_elements jsonb_array_elements_text
  jsonb_array_length jsonb_build_array jsonb_build_object jsonb_concat jsonb_contains jsonb_delete jsonb_delete_path
  jsonb_each jsonb_each_text jsonb_exists jsonb_exists_all jsonb_exists_any jsonb_extract_path jsonb_extract_path_text
  jsonb_insert jsonb_object jsonb_object_agg jsonb_object_agg_strict jsonb_object_agg_unique jsonb_object_keys
  jsonb_path_exists jsonb_path_exists_tz jsonb_path_match jsonb_path_match_tz jsonb_path_query jsonb_path_query_array
  jsonb_path_query_array_tz jsonb_path_query_first jsonb_path_query_first_tz jsonb_path_query_tz jsonb_populate_record
  jsonb_populate_recordset jsonb_pretty jsonb_set jsonb_set_lax jsonb_strip_nulls jsonb_to_record jsonb_to_recordset
  jsonb_to_tsvector jsonb_typeof justify_days justify_hours justify_interval l1_distance l2_distance l2_normalize lag
  last last_value lastval lca lcm lead left length levenshtein levenshtein_less_equal lgamma like like_escape line
  ll_to_earth ln locf log log10 lower lower_inc lower_inf lpad lseg ltree2text ltrim macaddr macaddr8 macaddr8_set7bit
  make_date make_interval make_time make_timestamp make_timestamptz makeaclitem masklen max md5 metaphone min
  min_scale mod mode money multirange mxid_age name netmask network nlevel normalize notlike now npoints nth_value
  ntile num_nonnulls num_nulls numeric nummultirange numnode numrange obj_description octet_length oid oidvectortypes
  overlaps overlay parse_ident path pclose percent_rank percentile_cont percentile_disc
  pg_available_extension_versions pg_available_extensions pg_backend_pid pg_basetype pg_blocking_pids
  pg_char_to_encoding pg_client_encoding pg_collation_for pg_column_compression pg_column_is_updatable pg_column_size
  pg_conf_load_time pg_config pg_control_checkpoint pg_control_system pg_current_snapshot pg_current_wal_flush_lsn
  pg_current_wal_insert_lsn pg_current_wal_lsn pg_current_xact_id_if_assigned pg_cursor pg_database_size
  pg_describe_object pg_encoding_max_length pg_encoding_to_char pg_extension_update_paths pg_filenode_relation
  pg_has_role pg_identify_object pg_identify_object_as_address pg_index_column_has_property pg_index_has_property
  pg_indexam_has_property pg_indexam_progress_phasename pg_indexes_size pg_input_error_info pg_input_is_valid
  pg_is_in_recovery pg_is_other_temp_schema pg_is_wal_replay_paused pg_jit_available pg_last_committed_xact
  pg_last_wal_receive_lsn pg_last_wal_replay_lsn pg_last_xact_replay_timestamp pg_listening_channels pg_lock_status
  pg_lsn pg_mcv_list_items pg_my_temp_schema pg_options_to_table pg_partition_ancestors pg_partition_root
  pg_partition_tree pg_postmaster_start_time pg_prepared_statement pg_relation_filenode pg_relation_filepath
  pg_relation_is_publishable pg_relation_is_updatable pg_relation_size pg_sequence_last_value pg_sequence_parameters
  pg_settings_get_flags pg_show_all_settings pg_size_bytes pg_size_pretty pg_snapshot_xip pg_snapshot_xmax
  pg_snapshot_xmin pg_table_size pg_tablespace_databases pg_tablespace_location pg_tablespace_size pg_timezone_abbrevs
  pg_timezone_names pg_total_relation_size pg_trigger_depth pg_typeof pg_visible_in_snapshot pg_wal_lsn_diff
  pg_walfile_name pg_walfile_name_offset pg_xact_commit_timestamp pg_xact_status pgp_pub_decrypt pgp_pub_encrypt
  pgp_sym_decrypt pgp_sym_encrypt phraseto_tsquery pi plainto_tsquery point polygon popen populate_record position
  postgis_full_version postgis_version pow power querytree quote_ident quote_literal quote_nullable radians radius
  random random_normal range_agg range_intersect_agg range_merge rank regclass regexp_count regexp_instr regexp_like
  regexp_match regexp_matches regexp_replace regexp_split_to_array regexp_split_to_table regexp_substr regr_avgx
  regr_avgy regr_count regr_intercept regr_r2 regr_slope regr_sxx regr_sxy regr_syy repeat replace reverse right round
  row_number row_security_active row_to_json rpad rtrim scale session_user set_bit set_byte set_masklen setweight
  sha224 sha256 sha384 sha512 shobj_description show_limit show_trgm sign similar_escape similar_to_escape similarity
  similarity_dist sin sind sinh skeys slice slice_array slope soundex split_part sqrt st_area st_asbinary st_asewkt
  st_asgeojson st_asmvt st_asmvtgeom st_astext st_azimuth st_boundary st_buffer st_centroid st_closestpoint st_collect
  st_contains st_convexhull st_coveredby st_covers st_crosses st_difference st_disjoint st_distance st_distancesphere
  st_dump st_dwithin st_endpoint st_envelope st_equals st_expand st_extent st_geogfromtext st_geographyfromtext
  st_geohash st_geometrytype st_geomfromewkt st_geomfromgeojson st_geomfromtext st_geomfromwkb st_intersection
  st_intersects st_isempty st_isvalid st_length st_makeenvelope st_makeline st_makepoint st_makepolygon st_makevalid
  st_multi st_npoints st_overlaps st_perimeter st_point st_pointonsurface st_setsrid st_simplify st_snaptogrid st_srid
  st_startpoint st_touches st_transform st_union st_within st_x st_xmax st_xmin st_y st_ymax st_ymin st_z starts_with
  statement_timestamp stddev stddev_pop stddev_samp strict_word_similarity string_agg string_to_array string_to_table
  strip strpos subltree subpath substr substring sum svals system_user tan tand tanh tconvert text text2ltree
  text_soundex textcat textlen time time_bucket time_bucket_gapfill timeofday timestamp timestamptz timetz timezone
  to_ascii to_bin to_char to_date to_hex to_json to_jsonb to_number to_oct to_regclass to_regcollation to_regnamespace
  to_regoper to_regoperator to_regproc to_regprocedure to_regrole to_regtype to_regtypemod to_timestamp to_tsquery
  to_tsvector transaction_timestamp translate trim_array trim_scale trunc ts_debug ts_delete ts_filter ts_headline
  ts_lexize ts_parse ts_rank ts_rank_cd ts_token_type tsmultirange tsquery_phrase tsrange tstzmultirange tstzrange
  tsvector_to_array txid_current_if_assigned txid_current_snapshot txid_snapshot_xip txid_snapshot_xmax
  txid_snapshot_xmin txid_status txid_visible_in_snapshot unaccent unicode_version unistr unnest upper upper_inc
  upper_inf uuid_extract_timestamp uuid_extract_version uuid_generate_v1 uuid_generate_v1mc uuid_generate_v3
  uuid_generate_v4 uuid_generate_v5 uuid_nil uuid_ns_dns uuid_ns_oid uuid_ns_url uuid_ns_x500 uuidv4 uuidv7 var_pop
  var_samp varchar variance vector_dims vector_norm version websearch_to_tsquery width width_bucket word_similarity
  xid xml xml_is_well_formed xml_is_well_formed_content xml_is_well_formed_document xmlagg xmlcomment xmlexists
  xmltext xmlvalidate xpath xpath_exists`)
