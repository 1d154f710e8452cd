# frozen_string_literal: true

task bench: "bench:service"

namespace :bench do
  desc "Profile the example Rails application under load, and measure what labels cost (15 minutes)"
  task(service: :compile) { ruby "bench/service.rb" }

  desc "Hold `pf2c why` to the faults planted in the example application (5 minutes; needs PostgreSQL and the pg gem)"
  task(why: :compile) { ruby "bench/why.rb" }

  task smoke: :compile do
    brief = { "CALLS" => "10", "INTERVALS" => "3", "LOAD_S" => "0.2", "PAIRS" => "1", "ROUND_S" => "0.02",
              "PROFILERS" => "pf2c-rails" }
    sh brief, RbConfig.ruby, "bench/service.rb"
  end
end
