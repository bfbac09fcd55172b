/* A takeover is interrupted before each of its changes to a folder in turn. */
#include "backend/kafka/epoch.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "support/unit.h"

struct interruption {
    int calls_left; /* it happens when this comes to 0 */
    void (*happen)(void);
    bool has_crashed;
    struct path parent;
    int former_folder; /* the former owner's handle, as on NFS */
    const char *ledger;
};

static struct interruption now;

static bool may_go_on(void)
{
    if (now.calls_left > 0 && --now.calls_left == 0)
        now.happen();
    errno = EIO;
    return !now.has_crashed;
}

/* These three stand in for the C library's. */

int mkdir(const char *path, mode_t mode)
{
    return may_go_on() ? mkdirat(AT_FDCWD, path, mode) : -1;
}

int rename(const char *old, const char *new)
{
    return renameat2(AT_FDCWD, old, AT_FDCWD, new, 0);
}

int renameat2(int oldfd, const char *old, int newfd, const char *new, unsigned flags)
{
    return may_go_on() ? (int)syscall(SYS_renameat2, oldfd, old, newfd, new, flags) : -1;
}

static void crash(void)
{
    now.has_crashed = true;
}

static void be_overtaken(void)
{
    struct error error;
    uint64_t epoch;
    ck_assert_msg(epoch_take(now.parent.text, &epoch, &error), "%s", error.message);
}

static void former_owner_saves_ledger(void)
{
    int file = openat(now.former_folder, "ledger.new", O_CREAT | O_WRONLY, 0666);
    if (file < 0)
        return;
    ck_assert_int_eq(write(file, "later", 5), 5);
    close(file);
    ck_assert_int_eq(renameat(now.former_folder, "ledger.new", now.former_folder, "ledger"), 0);
    now.ledger = "later";
}

static void (*const interruptions[])(void) = {crash, be_overtaken, former_owner_saves_ledger};
static const char *const files[] = {"ledger", "checkpoint", "drafts/1", "drafts/2"};

static void set_up(int round)
{
    struct error error;
    now = (struct interruption){.parent = path_format("p%d", round), .ledger = "ledger"};
    ck_assert(folder_make(path_format("%s/4/drafts", now.parent.text).text, &error));
    for (size_t i = 0; i < COUNT_OF(files); i++)
        ck_assert(file_replace(path_format("%s/4/%s", now.parent.text, files[i]).text,
                               slice_of_text(files[i]), &error));
    now.former_folder = open(path_format("%s/4", now.parent.text).text, O_DIRECTORY);
}

static void assert_whole(const char *epoch)
{
    for (size_t i = 0; i < COUNT_OF(files); i++) {
        struct error error;
        struct buffer content = {0};
        struct path path = path_format("%s/%s/%s", now.parent.text, epoch, files[i]);
        ck_assert_msg(file_load(path.text, &content, &error), "%s", error.message);
        ck_assert_str_eq(buffer_text(&content), i == 0 ? now.ledger : files[i]);
        buffer_free(&content);
    }
}

/* Release 0.1.0 takes the folder that is named as the highest number, if there is one. */
static void assert_safe_for_the_first_release(void)
{
    struct error error;
    struct names names;
    uint64_t highest = 0;
    ck_assert(folder_list(now.parent.text, &names, &error));
    for (size_t i = 0; i < names.count; i++)
        highest = MAX(highest, (uint64_t)strtoull(names.items[i], NULL, 10));
    if (names_contain(&names, path_format("%" PRIu64, highest).text))
        assert_whole(path_format("%" PRIu64, highest).text);
    names_free(&names);
}

/* Whether the interruption came before the end. */
static bool take_with(void (*happen)(void), int call)
{
    struct error error;
    uint64_t epoch;
    now.happen = happen;
    now.calls_left = call;
    epoch_take(now.parent.text, &epoch, &error);
    bool has_happened = now.calls_left == 0;
    now.calls_left = 0;
    now.has_crashed = false;
    assert_safe_for_the_first_release();
    return has_happened;
}

static void assert_taken_cleanly(void)
{
    struct error error;
    struct names names;
    uint64_t epoch;
    ck_assert_msg(epoch_take(now.parent.text, &epoch, &error), "%s", error.message);
    ck_assert(folder_list(now.parent.text, &names, &error) && names.count == 1);
    ck_assert(epoch_is_over(now.parent.text, 4) && !epoch_is_over(now.parent.text, epoch));
    former_owner_saves_ledger();
    assert_whole(names.items[0]);
    names_free(&names);
    close(now.former_folder);
}

START_TEST(no_file_is_lost_or_goes_back_wherever_a_takeover_is_interrupted)
{
    int call = 0;
    for (bool has_happened = true; has_happened;) {
        set_up(++call);
        has_happened = take_with(interruptions[_i], call);
        assert_taken_cleanly();
    }
    ck_assert_int_gt(call, 8);
}
END_TEST

START_TEST(nor_when_it_is_finishing_one_that_crashed_halfway)
{
    int call = 0;
    for (bool has_happened = true; has_happened;) {
        set_up(++call);
        ck_assert(take_with(crash, 6));
        has_happened = take_with(interruptions[_i], call);
        assert_taken_cleanly();
    }
}
END_TEST

void unit_add_tests(TCase *tests)
{
    tcase_add_loop_test(tests, no_file_is_lost_or_goes_back_wherever_a_takeover_is_interrupted, 0,
                        COUNT_OF(interruptions));
    tcase_add_loop_test(tests, nor_when_it_is_finishing_one_that_crashed_halfway, 0,
                        COUNT_OF(interruptions));
}
