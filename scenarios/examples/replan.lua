-- Re-planning, written with the policy API: of the layouts that the live tensor-parallel groups can hold, run the
-- fastest. It takes rank r to have begun on chip r.
local function choose_layout(job)
  local damaged, live = {}, job.ranks // job.tp
  for _, chip in ipairs(podsim.failed_chips()) do
    local group = chip // job.tp
    if chip < job.ranks and not damaged[group] then damaged[group], live = true, live - 1 end
  end
  local best, best_s = nil, math.huge
  for pp = math.max(1, job.pp - 1), math.min(job.pp + 1, live) do
    local layout = {pp = pp, dp = live // pp}
    local step_s = next(damaged) and podsim.layout_time(layout)
    if step_s and step_s < best_s then best, best_s = layout, step_s end
  end
  podsim.set_layout(best)       -- nil is the job's own
end

function on_failure(symptom, job)
  choose_layout(job)
  return "replan"
end

-- Repairs make room for a larger layout.
function on_tick(job)
  choose_layout(job)
  return 600
end
