# frozen_string_literal: true

namespace :bench do
  desc "Measure what loading, starting and stopping cost a new process"
  task(startup: :compile) { ruby "bench/startup.rb" }

  task(smoke: :compile) { sh({ "ROUNDS" => "1" }, RbConfig.ruby, "bench/startup.rb") }
end
