# frozen_string_literal: true

task bench: "bench:libc"

namespace :bench do
  desc "Measure what malloc, io and Pf2c.trace cost, and how true live bytes are"
  task(libc: :compile) { ruby "bench/libc.rb" }

  task(smoke: :compile) { sh({ "ROUNDS" => "1", "ROUND_MS" => "2", "LEAKS" => "1" }, RbConfig.ruby, "bench/libc.rb") }
end
