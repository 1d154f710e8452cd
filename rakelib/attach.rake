# frozen_string_literal: true

namespace :bench do
  desc "Attach to the example application 500 times under load, and look for what is left (4 minutes; ROUNDS=N SEED=N)"
  task(attach: :compile) { ruby "bench/attach.rb" }

  task(smoke: :compile) { sh({ "ROUNDS" => "3" }, RbConfig.ruby, "bench/attach.rb") }
end
