#include "job/output_name.h"

#include <strings.h>
#include <sys/stat.h>

#include "connector/sink.h"
#include "job/storage.h"
#include "job/whole_outputs.h"
#include "os/file.h"

/* Each list ends in NULL. */
static const char *const csv_extensions[] = {"csv", NULL};
static const char *const tsv_extensions[] = {"tsv", "tab", NULL};
static const char *const parquet_extensions[] = {"parquet", "parq", "pq", "pqt", NULL};
static const char *const gzip_extensions[] = {"gz", NULL};
static const char *const zstd_extensions[] = {"zst", NULL};

/* clang-format off */
static const char *const packed_extensions[] = {
    "7z", "age", "br", "bz", "bz2", "bzip2", "deflate", "gpg", "gz", "gzip", "lz", "lz4", "lzma", "lzo", "pgp",
    "rar", "snappy", "sz", "tar", "tbz2", "tgz", "txz", "xz", "z", "zip", "zlib", "zst", "zstd", NULL,
};

static const char *const foreign_extensions[] = {
    "arrow", "arrows", "avro", "feather", "ipc", "lance", "orc",
    "numbers", "ods", "xls", "xlsb", "xlsm", "xlsx",
    "accdb", "db", "db3", "dbf", "ddb", "duckdb", "mdb", "sql", "sqlite", "sqlite3",
    "bson", "cbor", "msgpack", "pb", "pickle", "pkl", "protobuf",
    "dta", "h5", "hdf", "hdf5", "mat", "nc", "npy", "npz", "rda", "rdata", "rds", "sas7bdat", "sav",
    "geojson", "htm", "html", "psv", "toml", "xml", "yaml", "yml",
    "doc", "docx", "jpeg", "jpg", "odt", "pdf", "png", "pptx", "svg", NULL,
};
/* clang-format on */

/* Without its dot; empty if there is none. */
static const char *extension_of(const char *path)
{
    const char *dot = strrchr(path_base_name(path), '.');
    return dot ? dot + 1 : "";
}

static bool is_among(const char *extension, const char *const *extensions)
{
    while (*extensions && strcasecmp(extension, *extensions) != 0)
        extensions++;
    return *extensions != NULL;
}

static enum codec codec_of(const char *path)
{
    const char *extension = extension_of(path);
    return is_among(extension, gzip_extensions)   ? CODEC_GZIP
           : is_among(extension, zstd_extensions) ? CODEC_ZSTD
                                                  : CODEC_NONE;
}

/* An owned string: the name less any .gz or .zst. */
static char *plain_name_of(const char *path)
{
    return slice_to_string((struct slice){path, codec_of(path) ? path_stem_length(path) : strlen(path)});
}

const char *output_name_format(const char *path)
{
    char *name = plain_name_of(path);
    const char *extension = extension_of(name);
    const char *format = is_among(extension, csv_extensions)                                     ? "csv"
                         : is_among(extension, tsv_extensions)                                   ? "tsv"
                         : is_among(extension, parquet_extensions) && !sink_names_a_stream(path) ? "parquet"
                                                                                                 : "json";
    free(name);
    return format;
}

const char *output_name_compression(const char *path)
{
    static const char *const names[] = {[CODEC_GZIP] = "gzip", [CODEC_ZSTD] = "zstd"};
    return sink_names_a_stream(path) ? NULL : names[codec_of(path)];
}

static bool has_chosen_format(const struct job *job, const struct sink_settings *sink)
{
    const cJSON *given = sink_section_of(job->storage->given, sink->id);
    return cJSON_IsObject(given) && (document_get(given, "format") || document_get(given, "template"));
}

/* What a named pipe's reader makes of the lines is its own affair. */
static bool is_pipe(const char *path)
{
    struct stat status;
    return stat(path, &status) == 0 && S_ISFIFO(status.st_mode);
}

/* `extension` is what is left once any .gz or .zst is taken off. */
static bool check_name(const struct job *job, const struct sink_settings *sink, const char *extension,
                       struct error *error)
{
    const char *name = sink->setting, *setting = job_setting_name(job, name);
    /* A URL may hold a password, so it is not repeated. */
    if (strstr(sink->path, "postgresql://") || strstr(sink->path, "postgres://") ||
        strcasestr(sink->path, "password="))
        return error_usage(error,
                           "%s is an address, not a file; for PostgreSQL, set %s.url and %s.table instead",
                           setting, name, name);
    if (strstr(sink->path, "://"))
        return error_usage(
            error,
            "%s is a URL, but a file must be local; give a file's path, pipe standard output to "
            "a program that uploads it, for a webhook set %s.type and %s.url, or for Kafka set "
            "%s.brokers and %s.topic",
            setting, name, name, name, name);
    if (is_among(extension, packed_extensions))
        return error_usage(
            error,
            "%s is %s, but .%s files cannot be written; end the name in .jsonl.gz or .jsonl.zst, or pipe "
            "standard output through a compressor",
            setting, sink->name, extension);
    if (codec_of(sink->path) && sink->format == LINES_PARQUET)
        return error_usage(
            error,
            "%s is %s, but Parquet is compressed within; end the name in .parquet, and set %s.compression",
            setting, sink->name, name);
    if (codec_of(sink->path) && codec_of(sink->path) != sink->codec)
        return error_usage(error,
                           "%s is %s, but its compression is not %s; give it a name that says what it holds",
                           setting, sink->name, output_name_compression(sink->path));
    if (is_among(extension, foreign_extensions) && !has_chosen_format(job, sink))
        return error_usage(
            error,
            "%s is %s, but .%s files cannot be written; end the name in .jsonl, .csv, .tsv or .parquet, or "
            "to write one of those under this name, set %s.format",
            setting, sink->name, extension, name);
    if (is_among(extension, parquet_extensions) && !has_chosen_format(job, sink) &&
        !whole_output_check_columns(job, sink, error))
        return false;
    /* A job that has state keeps its format, whatever its file is called from now on. */
    const char *format = output_name_format(sink->path);
    if (sink->format == LINES_JSON && strcmp(format, "json") != 0 && !has_chosen_format(job, sink))
        return error_usage(
            error, "%s is now %s, but the job has been writing JSON there; set %s.format to %s or to json",
            setting, sink->name, name, format);
    return true;
}

bool output_name_check(const struct job *job, const struct sink_settings *sink, struct error *error)
{
    if (!sink_traits(sink)->has_path || is_pipe(sink->path))
        return true;
    char *name = plain_name_of(sink->path);
    bool ok = (sink->type == SINK_DIRECTORY && job->sql) || check_name(job, sink, extension_of(name), error);
    free(name);
    return ok;
}
