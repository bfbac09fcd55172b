#include "codec/json/member.h"

#include "codec/json/split.h"
#include "schema/number.h"

struct slice json_member(struct slice object, const char *name)
{
    object = split_trim(object);
    if (object.size == 0)
        return object;
    struct json_scan scan = json_scan_of(object);
    struct slice value;
    bool is_found = json_scan_find_member(&scan, slice_of_text(name), &value) && value.size > 0;
    return is_found ? value : slice_of_text("");
}

bool json_member_integer(struct slice object, const char *name, int64_t *integer)
{
    struct number number;
    return number_parse(json_member(object, name), &number) &&
           number_to_int64(&number, 0, integer) == NUMBER_EXACT;
}

bool json_member_count(struct slice object, const char *name, uint64_t *count)
{
    int64_t integer;
    if (!json_member_integer(object, name, &integer) || integer < 0)
        return false;
    *count = (uint64_t)integer;
    return true;
}
