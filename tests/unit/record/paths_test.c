#include "record/paths.h"

#include <sys/stat.h>
#include <unistd.h>

#include "support/unit.h"

static void make_tree(void)
{
    static const char *const paths[] = {"out/b/2", "out/b/10", "out/a", "out/_tmp/x", "out/b/_y"};
    struct error error;
    for (size_t i = 0; i < COUNT_OF(paths); i++)
        ck_assert(folder_make(path_parent(paths[i]).text, &error) &&
                  file_replace(paths[i], slice_of_text(""), &error));
}

static void assert_finds(char *operand, const char *expected)
{
    struct names files;
    struct error error;
    struct buffer found = {0};
    if (!paths_find(&operand, 1, &files, &error))
        buffer_add_text(&found, error.message);
    for (size_t i = 0; i < files.count; i++)
        buffer_format(&found, "%s%s", i ? " " : "", files.items[i]);
    ck_assert_str_eq(buffer_text(&found), expected);
    buffer_free(&found);
    names_free(&files);
}

START_TEST(folders_are_searched_in_order_without_underscore_names)
{
    make_tree();
    assert_finds("out", "out/a out/b/10 out/b/2");
    assert_finds("out/_tmp/", "out/_tmp/x");
    assert_finds("out/b/_y", "out/b/_y");
    assert_finds("gone", "cannot read gone: No such file or directory");
}
END_TEST

START_TEST(hadoops_checksums_are_the_only_dot_files_skipped)
{
    static const char *const paths[] = {".part-0.crc", "._SUCCESS.crc", ".part-1", "part-0"};
    struct error error;
    ck_assert(folder_make("spark", &error));
    for (size_t i = 0; i < COUNT_OF(paths); i++)
        ck_assert(file_replace(path_format("spark/%s", paths[i]).text, slice_of_text(""), &error));
    assert_finds("spark", "spark/.part-1 spark/part-0");
}
END_TEST

START_TEST(links_are_followed_but_not_in_circles_and_pipes_are_left_alone)
{
    make_tree();
    ck_assert(symlink("..", "out/b/up") == 0 && symlink("_tmp", "out/c") == 0);
    ck_assert(mkfifo("out/pipe", 0600) == 0);
    assert_finds("out", "out/a out/b/10 out/b/2 out/c/x");
    assert_finds("out/pipe", "out/pipe is neither a regular file nor a folder");
}
END_TEST

void unit_add_tests(TCase *tests)
{
    tcase_add_test(tests, folders_are_searched_in_order_without_underscore_names);
    tcase_add_test(tests, hadoops_checksums_are_the_only_dot_files_skipped);
    tcase_add_test(tests, links_are_followed_but_not_in_circles_and_pipes_are_left_alone);
}
