#include "ingest/file_format.h"

#include "record/framing.h"

#define BYTES(text)                                                                                \
    {                                                                                              \
        (const uint8_t *)(text), sizeof(text) - 1                                                  \
    }
#define ZIP BYTES("PK\3\4")
/* A zip file names its first members this early. */
#define SEARCH_BYTES 1024

#define REFUSAL "expected JSON or CSV, got %s; %s"
#define SAVE_SHEET "save the sheet as CSV"
#define IN_PYTHON(code) "write its rows as CSV, in Python with " code
#define BY_PANDAS(read) IN_PYTHON("pandas." read ".to_csv(\"rows.csv\", index=False)")
#define AS_JSON_LINES "in Fluent Bit, set `Format json_lines`"
#define UNPACK(command) "unpack it first, with `" command "`"

/* The first row that fits decides. A signature is more than letters, with which a header may start,
 * as ORCID does. */
static const struct file_format {
    const char *name;
    const char *advice;
    struct slice signature;
    size_t offset;      /* of the signature */
    struct slice holds; /* somewhere in the first SEARCH_BYTES */
} formats[] = {
    {"an Excel workbook (xlsx)", SAVE_SHEET, ZIP, .holds = BYTES("[Content_Types].xml")},
    {"an Excel workbook (xlsx)", SAVE_SHEET, ZIP, .holds = BYTES("docProps/")},
    {"an Excel workbook (xlsx)", SAVE_SHEET, ZIP, .holds = BYTES("_rels/")},
    {"an Excel workbook (xlsx)", SAVE_SHEET, ZIP, .holds = BYTES("xl/work")},
    {"an Excel workbook (xls)", SAVE_SHEET, .signature = BYTES("\xd0\xcf\x11\xe0")},
    {"an OpenDocument spreadsheet (ods)", SAVE_SHEET, ZIP, .holds = BYTES("opendocument.spread")},
    {"NumPy arrays (npz)", IN_PYTHON("numpy.load and numpy.savetxt"), ZIP, .holds = BYTES(".npy")},
    {"a zip archive", UNPACK("unzip"), .signature = ZIP},
    {"a tar archive", UNPACK("tar -xf"), BYTES("ustar\0"), .offset = 257},
    {"a tar archive", UNPACK("tar -xf"), BYTES("ustar  \0"), .offset = 257},
    {"a 7z archive", UNPACK("7z x"), .signature = BYTES("7z\xbc\xaf")},
    {"a RAR archive", UNPACK("unrar x"), .signature = BYTES("Rar!\x1a")},
    {"bzip2 data (bz2)", UNPACK("bunzip2"), BYTES("1AY&SY"), .offset = 4},
    {"xz data", UNPACK("unxz"), .signature = BYTES("\xfd\x37zXZ")},
    {"LZ4 data", UNPACK("unlz4"), .signature = BYTES("\4\x22M\x18")},
    {"a Parquet file", BY_PANDAS("read_parquet(path)"), .signature = BYTES("PAR1\x15")},
    {"an Arrow or Feather file", BY_PANDAS("read_feather(path)"), .signature = BYTES("ARROW1\0")},
    {"an Arrow or Feather file", BY_PANDAS("read_feather(path)"), BYTES("FEA1"),
     .holds = BYTES("\0")},
    {"an Arrow stream", IN_PYTHON("pyarrow.ipc.open_stream"),
     .signature = BYTES("\xff\xff\xff\xff")},
    {"an ORC file", BY_PANDAS("read_orc(path)"), BYTES("ORC"), .holds = BYTES("\0")},
    {"an Avro file", "write it as NDJSON, with `fastavro FILE`", .signature = BYTES("Obj\1")},
    {"MessagePack", AS_JSON_LINES, .signature = BYTES("\x92\xd7\0")},
    {"MessagePack", AS_JSON_LINES, .signature = BYTES("\x92\x92\xd7\0")},
    {"an HDF5 file", IN_PYTHON("h5py or pandas.read_hdf"), .signature = BYTES("\x89HDF")},
    {"a NumPy array (npy)", IN_PYTHON("numpy.load and numpy.savetxt"),
     .signature = BYTES("\x93NUMPY")},
    {"a Python pickle", BY_PANDAS("read_pickle(path)"), .signature = BYTES("\x80\2")},
    {"a Python pickle", BY_PANDAS("read_pickle(path)"), .signature = BYTES("\x80\3")},
    {"a Python pickle", BY_PANDAS("read_pickle(path)"), .signature = BYTES("\x80\4\x95")},
    {"a Python pickle", BY_PANDAS("read_pickle(path)"), .signature = BYTES("\x80\5\x95")},
    {"an SQLite database",
     "write a table as CSV, with `sqlite3 -csv -header FILE 'select * from TABLE'`",
     .signature = BYTES("SQLite format 3\0")},
    {"a MATLAB file", "write its rows as CSV, with MATLAB's writematrix or writetable",
     BYTES("MATLAB "), .holds = BYTES(" MAT-file")},
    {"R data (rds)", "write its rows as CSV, with R's write.csv", .signature = BYTES("X\n\0\0\0")},
    {"R data (RData)", "write its rows as CSV, with R's write.csv", BYTES("RDX"),
     .holds = BYTES("\nX\n\0")},
    {"XML", BY_PANDAS("read_xml(path)"), .signature = BYTES("<?xml")},
    {"an HTML page", "if this was a download, fetch the raw file",
     .signature = BYTES("<!doctype html")},
    {"an HTML page", "if this was a download, fetch the raw file", BYTES("<html"),
     .holds = BYTES("<head")},
    {"an HTML page", "if this was a download, fetch the raw file", BYTES("<html"),
     .holds = BYTES("<body")},
    {"an HTML table", BY_PANDAS("read_html(path)[0]"), BYTES("<table"), .holds = BYTES("<tr")},
    {"a Git LFS pointer", "fetch the file itself, with `git lfs pull`",
     .signature = BYTES("version https://git-lfs")},
};

static bool fits(const struct file_format *format, struct slice start)
{
    struct slice signature = format->signature;
    if (start.size < format->offset + signature.size)
        return false;
    struct slice found = slice_of(start.data + format->offset, signature.size);
    bool is_markup = signature.data[0] == '<';
    if (is_markup ? !slice_is_caseless(found, (const char *)signature.data)
                  : !slice_equal(found, signature))
        return false;
    return format->holds.size == 0 || memmem(start.data, MIN(start.size, SEARCH_BYTES),
                                             format->holds.data, format->holds.size);
}

/* Markup may follow a byte order mark and empty lines. */
static struct slice skip_to_markup(struct slice start)
{
    size_t size = 0;
    while (size < MIN(start.size, SEARCH_BYTES) && start.data[size] &&
           strchr("\xef\xbb\xbf \t\r\n", start.data[size]))
        size++;
    return size < start.size && start.data[size] == '<'
               ? slice_of(start.data + size, start.size - size)
               : start;
}

bool file_format_check(struct slice start, struct error *error)
{
    if (start.size >= FRAMING_HEADER_SIZE && framing_header_is_valid(start.data))
        return error_set(error, REFUSAL, "a TFRecord file", "`seqd convert` reads those");
    start = skip_to_markup(start);
    for (size_t i = 0; i < COUNT_OF(formats); i++)
        if (fits(&formats[i], start))
            return error_set(error, REFUSAL, formats[i].name, formats[i].advice);
    return true;
}
