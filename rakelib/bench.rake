# frozen_string_literal: true

desc "Measure accuracy and overhead beside other profilers (about 30 minutes; see docs/contributing/development.md)"
task bench: %w[bench:accuracy bench:overhead bench:objects]

namespace :bench do
  desc "Score profiles against workloads that time themselves"
  task(accuracy: :compile) { ruby "bench/accuracy.rb" }

  desc "Measure the slowdown, in paired rounds"
  task(overhead: :compile) { ruby "bench/overhead.rb" }

  desc "Measure what sampling objects costs"
  task(objects: :compile) { ruby "bench/objects.rb" }

  desc "Time the reports on a very large profile"
  task(large: :compile) { ruby "bench/large_profile.rb" }

  desc "Take the time and memory of reading profiles in which one thing never repeats (about 40 minutes)"
  task(wide: :compile) { ruby "bench/wide_profile.rb" }

  desc "Score native frames, and time what they add to a sample"
  task(native: :compile) { ruby "bench/native.rb" }

  desc "Measure what pf2c/perf adds to a call, and the stack depth that it leaves"
  task(perf: :compile) { ruby "bench/perf.rb" }

  desc "Check that the benchmarks run; the figures mean nothing"
  task smoke: :compile do
    brief = { "PROFILERS" => "pf2c", "INTERVALS" => "1", "TRUTH_S" => "0.1", "ROUNDS" => "1", "ROUND_MS" => "5",
              "SAMPLES" => "2000", "STACKS" => "100", "NATIVE_S" => "0.1", "CALLS" => "100",
              "COUNTS" => "100", "SHAPES" => "marks", "READERS" => "text" }
    names = %w[accuracy overhead objects large_profile wide_profile native perf]
    names.each { sh brief, RbConfig.ruby, "bench/#{_1}.rb" }
  end
end
