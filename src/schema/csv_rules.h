/* A stream's `csv` section: what cannot always be told from the data. Zeroed, all is automatic. */
#pragma once

#include <stdint.h>

enum csv_delimiter {
    CSV_DELIMITER_AUTO,
    CSV_DELIMITER_TAB,
    CSV_DELIMITER_SEMICOLON,
    CSV_DELIMITER_COMMA,
    CSV_DELIMITER_PIPE,
};

enum csv_decimal {
    CSV_DECIMAL_AUTO,
    CSV_DECIMAL_POINT,
    CSV_DECIMAL_COMMA,
};

enum charset {
    CHARSET_AUTO,
    CHARSET_UTF8,
    CHARSET_UTF16LE,
    CHARSET_UTF16BE,
    CHARSET_WINDOWS_1252,
};

struct csv_rules {
    enum csv_delimiter delimiter;
    enum csv_decimal decimal;
    enum charset encoding;
    uint64_t header_line; /* from 1 */
};
