-- Evicts a node that has stopped the job three times in 28 days. The next policy of the list replaces it.
local LIMIT, WINDOW_S = 3, 28 * 86400

function on_failure(symptom, job)
  for _, node in ipairs(symptom.nodes) do
    local recent = 0
    for _, record in ipairs(podsim.node_history(node)) do
      if record.kind == "evicted" then recent = -math.huge end
      if job.time_s - record.time_s <= WINDOW_S then recent = recent + 1 end
    end
    if recent >= LIMIT then podsim.evict(node) end
  end
end
