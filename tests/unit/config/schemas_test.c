#include <sys/stat.h>

#include "config/load.h"
#include "config/schemas.h"
#include "support/unit.h"
#include "util/files.h"

#define STREAM(name, version, rest)                                                                \
#name ": {version: " #version ", session_key: k, steps: {n: int64}, " rest "}, "
#define CONFIG(streams) "{data_dir: ., streams: {" streams "}}"

static bool run(bool (*action)(const struct config *, struct error *), const char *yaml,
                struct error *error)
{
    struct config *config = config_parse("f", slice_of_text(yaml), error);
    ck_assert_msg(config, "%s", error->message);
    bool is_done = action(config, error);
    config_free(config);
    return is_done;
}

static void record(const char *yaml)
{
    struct error error;
    ck_assert_msg(run(schemas_record, yaml, &error), "%s", error.message);
}

/* 0 if there is no file. A replaced file has another. */
static ino_t inode(void)
{
    struct stat status;
    return stat("schemas", &status) == 0 ? status.st_ino : 0;
}

START_TEST(every_version_is_kept_even_of_a_removed_stream)
{
    record(CONFIG(STREAM(b, 1, "") STREAM(a, 4, "")));
    record(CONFIG(STREAM(b, 3, "context: {c: {type: float, default: 0}}")));

    struct error error;
    size_t count;
    struct schemas *schemas = schemas_load(".", &error);
    const struct stream *const *versions = schemas_versions(schemas, "b", &count);
    ck_assert_uint_eq(count, 2);
    ck_assert(versions[0]->version == 1 && versions[0]->context_count == 0);
    ck_assert(versions[1]->version == 3 && versions[1]->context_count == 1);
    schemas_versions(schemas, "c", &count);
    ck_assert_uint_eq(count, 0);
    schemas_free(schemas);

    ck_assert(!run(schemas_check, CONFIG(STREAM(a, 3, "")), &error));
    ck_assert_ptr_nonnull(strstr(error.message, "version 4 has been used"));
}
END_TEST

START_TEST(only_a_new_version_is_written)
{
    struct error error;
    ck_assert(run(schemas_check, CONFIG(STREAM(a, 2, "")), &error));
    ck_assert_uint_eq(inode(), 0);

    record(CONFIG(STREAM(a, 2, "")));
    ino_t first = inode();
    record(CONFIG(STREAM(a, 2, "close: {idle: 1s}")));
    ck_assert_uint_eq(inode(), first);
    ck_assert(!run(schemas_record, CONFIG(STREAM(a, 1, "") STREAM(b, 1, "")), &error));
    ck_assert_uint_eq(inode(), first);
    record(CONFIG(STREAM(a, 3, "")));
    ck_assert_uint_ne(inode(), first);
}
END_TEST

static void expect_damage(struct slice content)
{
    struct error error;
    struct file file;
    ck_assert(file_open(&file, "schemas", DISK_CREATE, &error));
    ck_assert(file_write(&file, 0, content, &error));
    file_close(&file);
    ck_assert_ptr_null(schemas_load(".", &error));
    ck_assert_int_eq(error.kind, ERROR_DAMAGE);
    ck_assert_ptr_nonnull(strstr(error.message, "./schemas is damaged at offset"));
    ck_assert_ptr_nonnull(strstr(error.message, "restore it from a backup, or remove it"));
}

START_TEST(a_cut_or_flipped_byte_anywhere_is_damage)
{
    record(CONFIG(STREAM(a, 1, "")));
    struct error error;
    struct buffer whole = {0};
    ck_assert(file_load("schemas", &whole, &error));
    for (size_t i = 0; i < whole.size; i++) {
        expect_damage(slice_of(whole.data, i));
        whole.data[i] ^= 1;
        expect_damage(buffer_slice(&whole));
        whole.data[i] ^= 1;
    }
    buffer_free(&whole);
}
END_TEST

void unit_add_tests(TCase *tests)
{
    tcase_add_test(tests, every_version_is_kept_even_of_a_removed_stream);
    tcase_add_test(tests, only_a_new_version_is_written);
    tcase_add_test(tests, a_cut_or_flipped_byte_anywhere_is_damage);
}
