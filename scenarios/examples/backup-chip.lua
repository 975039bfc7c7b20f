-- A backup chip inside the domain, written with the policy API: a failed rank moves to a free chip of its own rack.
local RACK = 65

function on_failure(symptom, job)
  local failed, free, stranded = {}, {}, false
  for _, chip in ipairs(podsim.failed_chips()) do failed[chip] = true end
  for _, chip in ipairs(podsim.free_chips()) do free[chip // RACK] = chip end
  for index, chip in ipairs(podsim.placement()) do
    if failed[chip] then
      local backup = free[chip // RACK]
      if backup then podsim.place(index - 1, backup) else stranded = true end
      free[chip // RACK] = nil
    end
  end
  return "restart", stranded and 60 or nil    -- with no backup left, look again in a minute
end
