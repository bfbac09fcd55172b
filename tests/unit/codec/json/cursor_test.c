#include "codec/json/cursor.h"
#include "support/unit.h"

/* In `shown`, each value that is no array or object follows a letter for its kind. */
static const struct {
    const char *text, *shown;
} events[] = {
    {"{}", "()"},
    {"{ \"a\" : [ ] , \"b\" : { } }", "(a=() b=() )"},
    {"{\"a\":[1 ,\"x\",true,null,[[2],{\"k\":-3}]]}",
     "(a=(=#1 =$x =?true =0null =(=(=#2 ) =(k=#-3 ) ) ) )"},
    {"{\"\\u0061\":\"\\\"\",\"\\q\":\"\\q\"}", "(a=$\" \\q=!\\q )"},
};

static void show(struct buffer *shown, const struct json_index *index, uint32_t position)
{
    static const char letters[] = {[VALUE_NULL] = '0',
                                   [VALUE_NUMBER] = '#',
                                   [VALUE_TEXT] = '$',
                                   [VALUE_BOOLEAN] = '?',
                                   [VALUE_BAD_ESCAPE] = '!'};
    buffer_add_text(shown, "(");
    struct json_cursor cursor = json_cursor_enter(index, position);
    for (struct json_item item; json_cursor_next(&cursor, &item);) {
        buffer_format(shown, "%.*s=", SLICE_PRINTF(item.key));
        if (item.value.kind == VALUE_LIST || item.value.kind == VALUE_OBJECT)
            show(shown, index, item.value.position);
        else
            buffer_format(shown, "%c%.*s", letters[item.value.kind], SLICE_PRINTF(item.value.text));
        buffer_add_text(shown, " ");
    }
    buffer_add_text(shown, ")");
}

START_TEST(arrays_and_objects_are_walked_alike_and_more_than_once)
{
    struct scratch scratch = {0};
    struct refusal refusal;
    struct budget budget = {.limit = MIB};
    struct reservation reservation = {.budget = &budget};
    struct json_index index = {.scratch = &scratch, .refusal = &refusal};
    struct buffer text = {0}, shown = {0};
    buffer_add_text(&text, events[_i].text);
    ck_assert(json_index_build(&index, buffer_slice(&text), &reservation));
    for (int pass = 0; pass < 2; pass++) {
        shown.size = 0;
        show(&shown, &index, JSON_ROOT);
        ck_assert_str_eq(buffer_text(&shown), events[_i].shown);
    }
    buffer_free(&text);
    buffer_free(&shown);
    scratch_release(&scratch);
}

void unit_add_tests(TCase *tests)
{
    tcase_add_loop_test(tests, arrays_and_objects_are_walked_alike_and_more_than_once, 0,
                        COUNT_OF(events));
}
