-- Runs before a user's script, and leaves it a library that is repeatable and that cannot loop uncounted.
-- It is given a function that prints and a seed, and returns a function that lists the global functions added since.
local emit, seed = ...
local G, type, error, rawget, select = _G, type, error, rawget, select
local raw_next, raw_tostring, raw_setmetatable, raw_sort = next, tostring, setmetatable, table.sort
local concat, rep, reseed = table.concat, string.rep, math.randomseed

-- Work that C does is paid for in instructions.
local function charge(steps) for _ = 1, steps // 16 do end end

for _, name in ipairs{'dofile', 'loadfile', 'load', 'xpcall', 'collectgarbage', 'warn'} do G[name] = nil end
string.dump = nil
local missing = {}
for name in ('os io require package debug coroutine dofile loadfile load xpcall collectgarbage'):gmatch('%a+') do
  missing[name] = true
end
raw_setmetatable(G, {__index = function(_, name)
  if missing[name] then error("'" .. name .. "' is not available to a policy", 2) end
end})

reseed(seed)
function math.randomseed(x, y) reseed(x or seed, y or 0) end

-- Addresses differ from run to run, and so would any order that came from them.
local place = {boolean = 1, number = 2, string = 3}
local function text_of(x)
  local text = raw_tostring(x)
  return type(x) ~= 'string' and text:match('^(%a+): 0x') or text
end
tostring = text_of
local function before(a, b)
  if type(a) ~= type(b) then return place[type(a)] < place[type(b)] end
  if type(a) == 'boolean' then return b and not a end
  return a < b
end
local function check_key(k)
  if not place[type(k)] then error('keys that are ' .. type(k) .. 's have no repeatable order') end
end
function next(t, after)
  local least
  for k in raw_next, t do
    check_key(k)
    if (after == nil or before(after, k)) and (least == nil or before(k, least)) then least = k end
  end
  if least == nil then return nil end
  return least, rawget(t, least)
end
function pairs(t)
  if type(t) ~= 'table' then error("bad argument #1 to 'pairs' (table expected, got " .. type(t) .. ')') end
  local keys, i = {}, 0
  for k in raw_next, t do check_key(k); keys[#keys + 1] = k end
  raw_sort(keys, before)
  return function()
    repeat i = i + 1 until keys[i] == nil or rawget(t, keys[i]) ~= nil
    if keys[i] ~= nil then return keys[i], rawget(t, keys[i]) end
  end
end

-- Lua's own sort takes its pivots from the clock, so ties would fall differently. This one is stable.
function table.sort(t, less)
  less = less or function(a, b) return a < b end
  local n, width = #t, 1
  while width < n do
    local merged = {}
    for low = 1, n, 2 * width do
      local i, j, middle, high = low, low + width, math.min(low + width, n + 1), math.min(low + 2 * width, n + 1)
      for k = low, high - 1 do
        if i < middle and (j >= high or not less(t[j], t[i])) then merged[k], i = t[i], i + 1
        else merged[k], j = t[j], j + 1 end
      end
    end
    for k = 1, n do t[k] = merged[k] end
    width = 2 * width
  end
end

function setmetatable(t, meta)
  if type(meta) == 'table' and (rawget(meta, '__gc') or rawget(meta, '__mode')) then
    error('__gc and __mode are not available to a policy')
  end
  return raw_setmetatable(t, meta)
end
local move, insert, remove = table.move, table.insert, table.remove
function table.move(t, first, last, ...) charge(last + 0.0 - first); return move(t, first, last, ...) end
function table.insert(t, ...) if select('#', ...) > 1 then charge(#t) end; return insert(t, ...) end
function table.remove(t, ...) if ... then charge(#t) end; return remove(t, ...) end
function string.rep(s, n, ...) charge(n); return rep(s, n, ...) end
local function charged(...) charge(16 * select('#', ...)); return ... end
local byte, unpack = string.byte, table.unpack
function string.byte(...) return charged(byte(...)) end
function table.unpack(...) return charged(unpack(...)) end
function table.concat(t, ...) charge(16 * #t); return concat(t, ...) end
local gsub = string.gsub
for _, name in ipairs{'find', 'match', 'gmatch', 'gsub'} do
  local search = string[name]
  string[name] = function(s, pattern, ...)
    local length, bare = #raw_tostring(s), gsub(pattern, '%%.', '')
    local repeats = select(2, gsub(bare, '[*+-]', ''))
    local steps = length * 2 ^ select(2, gsub(bare, '?', ''))
    for i = 1, repeats do steps = steps * (length + i) / (i + 1) end
    charge(steps)
    return search(s, pattern, ...)
  end
end

function print(...)
  local words = {...}
  for i = 1, select('#', ...) do words[i] = text_of(words[i]) end
  emit(concat(words, ' '))
end

local known = {}
for name in raw_next, G do known[name] = true end
return function()
  local names = {}
  for name, value in raw_next, G do
    if type(name) == 'string' and type(value) == 'function' and not known[name] then names[#names + 1] = name end
  end
  raw_sort(names)
  return names
end
