# frozen_string_literal: true

task bench: "bench:heap"

namespace :bench do
  desc "Measure the pause for a heap dump, and the time and memory of pf2c heap (needs 1.5 GB in TMPDIR)"
  task(heap: :compile) { ruby "bench/heap.rb" }

  task(smoke: :compile) { sh({ "HEAP_MB" => "30", "ROUNDS" => "1" }, RbConfig.ruby, "bench/heap.rb") }
end
