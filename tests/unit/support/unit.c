#include "support/unit.h"

#include <ftw.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

uint64_t unit_random(uint64_t *state, uint64_t bound)
{
    uint64_t mixed = *state += 0x9e3779b97f4a7c15U;
    mixed = (mixed ^ (mixed >> 30)) * 0xbf58476d1ce4e5b9U;
    mixed = (mixed ^ (mixed >> 27)) * 0x94d049bb133111ebU;
    mixed ^= mixed >> 31;
    return bound ? mixed % bound : mixed;
}

static char scratch[] = "/tmp/seqd-unit-XXXXXX";

static void enter_new_folder(void)
{
    char folder[sizeof scratch + 8];
    snprintf(folder, sizeof folder, "%s/XXXXXX", scratch);
    ck_assert(mkdtemp(folder) && chdir(folder) == 0);
}

static int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *walk)
{
    (void)status, (void)kind, (void)walk;
    return remove(path);
}

int main(int count, char **arguments)
{
    (void)count;
    if (!mkdtemp(scratch)) {
        perror(scratch);
        return 1;
    }
    TCase *tests = tcase_create("unit");
    tcase_set_timeout(tests, 60);
    tcase_add_checked_fixture(tests, enter_new_folder, NULL);
    unit_add_tests(tests);

    Suite *suite = suite_create(arguments[0]);
    suite_add_tcase(suite, tests);
    SRunner *runner = srunner_create(suite);
    srunner_run_all(runner, CK_ENV);
    int failed = srunner_ntests_failed(runner);
    srunner_free(runner);
    nftw(scratch, remove_entry, 16, FTW_DEPTH | FTW_PHYS);
    return failed != 0;
}

bool file_replace(const char *path, struct slice content, struct error *error)
{
    struct file temp_file;
    return file_open_replacement(&temp_file, path, error) &&
           file_install_replacement(&temp_file, path, file_write(&temp_file, 0, content, error),
                                    error);
}
