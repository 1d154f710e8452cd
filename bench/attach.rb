# frozen_string_literal: true

# Attaches to examples/rails_app again and again while wrk loads it, and fails if a request does, or if anything is
# left behind. It varies the options, and kills some of its clients. No timer, thread, descriptor or malloc'd memory may
# stay beyond what 60 rounds of warm-up left. Variables: ROUNDS (500), SEED.
require_relative "attach/holdings"
require_relative "attach/rounds"
require_relative "service/shop"

$stdout.sync = true
puts Bench::Harness.machine
count = Integer(ENV.fetch("ROUNDS", 500))
# A brief run has no time to warm the workers up, so it looks only at their master.
is_brief = count < 50
warm_up = is_brief ? 0 : 60

Dir.mktmpdir("pf2c-attach") do |directory|
  # glibc counts the blocks in its threads' caches as in use.
  env = { "RUBYOPT" => "#{ENV.fetch("RUBYOPT", nil)} -r#{File.expand_path("attach/weighing", __dir__)}",
          "GLIBC_TUNABLES" => "glibc.malloc.tcache_count=0" }
  shop = Bench::Service::Shop.new(File.join(directory, "shop"), env:)
  pids = shop.pids
  shop.warm_up
  rounds = Bench::Attach::Rounds.new(pids, directory, Integer(ENV.fetch("SEED", 1)))
  # wrk's connections may all go to one worker, so it makes new ones now and then.
  under_load = ->(total) { (1..total).each_slice(6) { |slice| shop.under_load { rounds.run(slice.size) } } }
  under_load.call(warm_up)
  watched = is_brief ? pids.take(1) : pids
  # A process keeps the symbols that it has read for its first native frame, and the idle master may not have had one.
  rounds.beside_a_client { Bench::Attach::Holdings.new(pids.first, shop) }
  before = watched.map { Bench::Attach::Holdings.at_rest(_1, shop) }
  under_load.call(count)
  raise Bench::Harness::Failure, "a worker was restarted" unless shop.pids == pids

  puts "#{count} rounds after #{warm_up} to warm up; #{rounds.kills} clients were killed; no request failed"
  leaks = before.flat_map { |baseline| baseline.compare(Bench::Attach::Holdings.at_rest(baseline.pid, shop)) }
  raise Bench::Harness::Failure, "left behind: #{leaks.join("; ")}" if leaks.any?
rescue Bench::Harness::Failure => e
  abort "#{shop&.errors}attach failed: #{e.message}"
ensure
  shop&.stop
end
