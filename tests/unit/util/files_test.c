#include "util/files.h"

#include <errno.h>
#include <limits.h>
#include <unistd.h>

#include "support/unit.h"

static void assert_holds(const char *path, const char *expected)
{
    struct buffer content = {0};
    struct error error;
    ck_assert(file_load(path, &content, &error));
    ck_assert_str_eq(buffer_text(&content), expected);
    buffer_free(&content);
}

START_TEST(a_path_has_a_parent_however_it_is_spelled)
{
    static const char *const cases[][2] = {{"a/b", "a"}, {"a//b/", "a"}, {"a", "."},
                                           {"/a", "/"},  {"/", "/"},     {"../a", ".."}};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct path parent = path_parent(cases[i][0]);
        ck_assert_str_eq(parent.text, cases[i][1]);
    }
}
END_TEST

START_TEST(a_path_that_is_too_long_names_no_file)
{
    struct buffer deep = {0};
    while (deep.size < sizeof(struct path))
        buffer_add_text(&deep, "./");
    struct file file;
    struct error error;
    ck_assert(!file_open(&file, path_format("%sa", buffer_text(&deep)).text, DISK_CREATE, &error));
    ck_assert_int_eq(error.code, ENAMETOOLONG);
    buffer_free(&deep);
}
END_TEST

START_TEST(more_pieces_than_one_call_takes_are_all_written)
{
    static char text[3 * IOV_MAX + 1];
    static struct iovec pieces[3 * IOV_MAX];
    size_t size = 0;
    for (size_t i = 0; i < COUNT_OF(pieces); size += i++ % 3) {
        pieces[i] = (struct iovec){text + size, i % 3};
        memset(text + size, 'a' + (int)(i % 26), i % 3);
    }
    struct file file;
    struct error error;
    ck_assert(file_open(&file, "f", DISK_CREATE, &error));
    ck_assert(file_write_pieces(&file, 0, pieces, COUNT_OF(pieces), &error));
    assert_holds("f", text);

    struct buffer tail = {0};
    ck_assert(file_read(&file, size - 2, 100, &tail, &error));
    ck_assert_str_eq(buffer_text(&tail), text + size - 2);
    buffer_free(&tail);
    file_close(&file);
}
END_TEST

START_TEST(a_replacement_that_failed_leaves_the_old_content_and_nothing_else)
{
    struct file temp_file;
    struct error error;
    ck_assert(file_replace("f", slice_of_text("first"), &error));
    ck_assert(file_replace("f", slice_of_text("old"), &error));
    ck_assert(file_open_replacement(&temp_file, "f", &error));
    ck_assert(!file_install_replacement(&temp_file, "f", false, &error));
    assert_holds("f", "old");
    struct names names;
    ck_assert(folder_list(".", &names, &error) && names.count == 1);
    names_free(&names);
}
END_TEST

START_TEST(a_rename_replaces_only_if_asked)
{
    struct error error;
    ck_assert(file_replace("a", slice_of_text("A"), &error));
    ck_assert(file_replace("b", slice_of_text("B"), &error));
    ck_assert(!file_rename("a", "b", false, &error));
    ck_assert_str_eq(error.message, "cannot rename a to b: File exists");
    assert_holds("b", "B");
    ck_assert(file_rename("a", "b", true, &error));
    assert_holds("b", "A");
}
END_TEST

START_TEST(what_is_missing_is_told_from_other_failures)
{
    struct buffer content = {0};
    struct names names;
    struct error error;
    ck_assert(!file_load("gone", &content, &error) && error_is_missing_file(&error));
    ck_assert(file_remove("gone", &error));
    ck_assert(folder_list("gone", &names, &error) && names.count == 0);
    ck_assert(file_replace("f", slice_of_text(""), &error));
    ck_assert(!folder_list("f", &names, &error) && !error_is_missing_file(&error));
}
END_TEST

START_TEST(folders_are_made_with_their_parents_and_listed_in_order)
{
    struct names names;
    struct error error;
    ck_assert(folder_make("a/z/deep", &error) && folder_make("a/B/", &error));
    ck_assert(folder_make("a/z", &error) && folder_list("a", &names, &error));
    ck_assert(names.count == 2 && !strcmp(names.items[0], "B") && !strcmp(names.items[1], "z"));
    names_free(&names);
}
END_TEST

START_TEST(no_folder_is_made_under_a_file)
{
    struct error error;
    ck_assert(file_replace("f", slice_of_text(""), &error));
    ck_assert(!folder_make("f/a", &error) && error.code == ENOTDIR);
}
END_TEST

START_TEST(removing_a_folder_follows_no_link)
{
    struct error error;
    ck_assert(folder_make("kept", &error) && file_replace("kept/f", slice_of_text("F"), &error));
    ck_assert(folder_make("a/b", &error));
    ck_assert(symlink("../../kept", "a/b/link") == 0 && symlink("kept", "top") == 0);
    folder_remove("a", 9);
    folder_remove("top", 9);
    ck_assert(access("a", F_OK) != 0 && access("top", F_OK) != 0);
    assert_holds("kept/f", "F");
}
END_TEST

START_TEST(removing_a_folder_stops_at_its_depth)
{
    struct error error;
    ck_assert(folder_make("a/b", &error) && file_replace("a/b/f", slice_of_text("F"), &error));
    ck_assert(file_replace("a/f", slice_of_text(""), &error));
    folder_remove("a", 1);
    ck_assert(access("a/f", F_OK) != 0);
    assert_holds("a/b/f", "F");
    folder_remove("a", 2);
    ck_assert(access("a", F_OK) != 0);
}
END_TEST

void unit_add_tests(TCase *tests)
{
    tcase_add_test(tests, removing_a_folder_follows_no_link);
    tcase_add_test(tests, removing_a_folder_stops_at_its_depth);
    tcase_add_test(tests, a_path_has_a_parent_however_it_is_spelled);
    tcase_add_test(tests, a_path_that_is_too_long_names_no_file);
    tcase_add_test(tests, more_pieces_than_one_call_takes_are_all_written);
    tcase_add_test(tests, a_replacement_that_failed_leaves_the_old_content_and_nothing_else);
    tcase_add_test(tests, a_rename_replaces_only_if_asked);
    tcase_add_test(tests, what_is_missing_is_told_from_other_failures);
    tcase_add_test(tests, folders_are_made_with_their_parents_and_listed_in_order);
    tcase_add_test(tests, no_folder_is_made_under_a_file);
}
