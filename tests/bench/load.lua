-- For wrk: posts the templates in turn, each time with fresh keys, times and ids.
-- Arguments: the file of templates, with a NUL after each; and the number of sessions.
local ffi = require("ffi")

local templates, turn, sessions, count = {}, 0, 0, 0

local function offsets(text, pattern)
    local found = {}
    for at in text:gmatch("()" .. pattern) do
        found[#found + 1] = at - 1
    end
    return found
end

function init(arguments)
    sessions = tonumber(arguments[2])
    for body in io.open(arguments[1]):read("*a"):gmatch("[^%z]+") do
        local text = wrk.format("POST", nil, { ["Content-Type"] = "application/x-ndjson" }, body)
        templates[#templates + 1] = {
            bytes = ffi.new("char[?]", #text + 1, text),
            size = #text,
            keys = offsets(text, "#+"),
            times = offsets(text, "@+"),
            ids = offsets(text, "%$+"),
        }
    end
end

local function put_digits(bytes, at, width, number)
    for place = at + width - 1, at, -1 do
        local rest = math.floor(number / 10)
        bytes[place] = 48 + number - 10 * rest
        number = rest
    end
end

function request()
    turn = turn % #templates + 1
    local template = templates[turn]
    local bytes, times, ids = template.bytes, template.times, template.ids
    for event, at in ipairs(template.keys) do
        count = count + 1
        put_digits(bytes, at, 8, math.random(sessions))
        if times[event] then
            put_digits(bytes, times[event], 13, 1766650000000 + count)
        end
        if ids[event] then
            put_digits(bytes, ids[event], 12, count)
        end
    end
    return ffi.string(bytes, template.size)
end

function done(summary)
    local errors = summary.errors
    print("answered", summary.requests, errors.status + errors.connect + errors.read + errors.write)
end
