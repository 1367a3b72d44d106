-- Uses each part of the language and its library, and prints what comes out.
local function show(...) print(pcall(...)) end
local numbers = {0, 1, -1, 7, -7, 63, 64, 0.5, -2.5, 1e308, 2^53, math.maxinteger, math.mininteger, 1/0, "10", "0x1p4"}
for _, op in ipairs{"+", "-", "*", "/", "//", "%", "^", "&", "|", "~", "<<", ">>", "..", "<", "<=", "=="} do
  local f = load("local a, b = ... return a " .. op .. " b")
  for _, a in ipairs(numbers) do
    local row = {}
    for _, b in ipairs(numbers) do
      row[#row + 1] = tostring(select(2, pcall(f, a, b)))
      row[#row + 1] = tostring(select(2, pcall(load(("local a = ... return a %s %q"):format(op, b)), a)))
    end
    print(op, a, table.concat(row, " "))
  end
end
for name in ("abs ceil floor sqrt sin cos tan asin acos atan exp log modf tointeger type rad deg"):gmatch("%a+") do
  for _, a in ipairs(numbers) do show(math[name], a) end
end
math.randomseed(42)
print(math.random(), math.random(100), math.random(-5, 5), math.fmod(-7, 3), math.ult(1, -1), math.log(8, 2))
for i = 1, 2, 0.25 do io.write(i, " ") end
for i = math.maxinteger - 2, math.maxinteger do io.write(i, " ") end

local text = io.open("text"):read("a")
for _, pattern in ipairs{"%u%l+", "(%w+)%s+%1", "%b()", "%f[%w]%d+", "[^%s,]-ion", "()free()", "^%s*", ".?$", "[", "%"} do
  show(string.find, text, pattern)
  show(function() return select(2, text:gsub(pattern, "<%0>")) end)
end
print(("%5d|%-8s|%08.3f|%x|%g|%q|%a|%c|%e"):format(42, "ab", math.pi, 255, 1e20, "a\n\0b", 0.1, 65, 1.5))
for _, format in ipairs{"<i3", ">I8", "b", "!4 i16", "d", ">f", "j", "s2", "z", "i1"} do
  show(function() return format:unpack(format:pack(300)) end)
end
print(text:upper():reverse():sub(-40), ("ab"):rep(5, ","), text:byte(100, 104), tonumber("zz", 36), tonumber("1e"))
print(utf8.char(72, 228, 8364, 0x10ffff), utf8.len("häß€"), utf8.offset("häß€", 3), utf8.codepoint("häß€", 1, -1))

local counts, words = {}, {}
for word in text:lower():gmatch("%a+") do counts[word] = (counts[word] or 0) + 1 end
for word in pairs(counts) do words[#words + 1] = word end
table.sort(words, function(a, b) return counts[a] > counts[b] or counts[a] == counts[b] and a < b end)
table.insert(words, 2, "new")
print(#words, table.remove(words, 5), table.unpack(table.move(words, 1, 10, 3), 1, 20))

local meta = {}
for name in ("add sub mul div mod pow unm idiv band bor bxor shl shr bnot concat len lt le call index"):gmatch("%a+") do
  meta["__" .. name] = function() return name end
end
local o = setmetatable({}, meta)
print(o + 1, 1 - o, o * o, o / 2, o % 2, o ^ 2, -o, o // 1, o & 1, 1 | o, o ~ o, o << 1, o >> 1, ~o, o .. "", #o, o < o, o(), o.x)

local generator = coroutine.wrap(function(a)
  local guard <close> = setmetatable({}, {__close = function(_, e) print("closed", e) end})
  for i = 1, 3 do print(pcall(function() a = a + coroutine.yield(a * i) end)) end
  error("stop")
end)
print(generator(1), generator(2), generator(3), (pcall(generator, 4)))
local function deep(n) return 1 + deep(n + 1) end
show(deep, 1)
show(string.rep, "x", 1 << 62)
show(function() local t = {} return t.a.b end)
print(xpcall(error, debug.traceback, "traced"))
for _, source in ipairs{"x = = 1", "goto a", "return '\\400'", "for i in do", "return 0x", "local x <const> = 1; x = 2"} do
  print(load(source))
end
print(load(string.dump(function(...) return select("#", ...), ... end))(1, nil, 3))

for _, mode in ipairs{"generational", "incremental"} do
  collectgarbage(mode)
  local weak, finalised = setmetatable({}, {__mode = "k"}), 0
  for i = 1, 20000 do weak[setmetatable({i}, {__gc = function() finalised = finalised + 1 end})] = tostring(i) end
  collectgarbage()
  collectgarbage()
  print(mode, next(weak), finalised)
end
local lines = 0
debug.sethook(function() lines = lines + 1 end, "l")
for i = 1, 10 do lines = lines + i end
debug.sethook()
print(lines, debug.getinfo(show, "S").linedefined, debug.getlocal(1, 2) ~= nil, debug.getupvalue(deep, 1) ~= nil)
local file = io.open("written", "w+")
file:write("12 0x1F 3.5e2\n", 1.5, "\nrest")
print(file:seek("set"), file:read("n", "n", "n", "l", "L", 2, "a"))
print(os.date("!%c %j", 1e9), os.time{year = 2000, month = 14, day = 35}, io.open("missing"))
print(os.execute("exit 3"))
show(require, "missing")
