# frozen_string_literal: true

# Serves short_app.rb on one core, under wrk on another, and switches one profiler on and off. It prints, as JSON, the
# CPU time of a request in each round: one without the profiler, and then in turn one with and one without. Beside them
# is what each of pf2c's recordings took its cost to be.
require "etc"
require "json"
require "tmpdir"
require_relative "left_on"
require_relative "meter"
require_relative "short_app"
require "puma"
require "puma/server"

profiler = Bench::Service::LeftOn::ALL.fetch(ARGV[0])
pairs = Integer(ARGV[1])
round_s = Float(ARGV[2])
warm_s = Float(ARGV[3])
cores = File.read("/proc/self/status")[/^Cpus_allowed_list:\s*(.*)/, 1].scan(/\d+/).values_at(0, -1)

Dir.mktmpdir("pf2c-bench") do |root|
  profiler.load
  app = Bench::Service::ShortApp.boot(root)
  meter = Bench::Service::Meter.new(app)
  server = Puma::Server.new(meter, nil, min_threads: 5, max_threads: 5)
  url = "http://127.0.0.1:#{server.add_tcp_listener("127.0.0.1", 0).addr[1]}#{app::PATH}"
  system("taskset", "-apc", cores.first, Process.pid.to_s, out: File::NULL, exception: true)
  server.run
  wrk = spawn("taskset", "-c", cores.last, "wrk", "-t1", "-c4", "-d1h", url, out: File::NULL)

  sleep 4 # for YJIT
  claims = []
  rounds = Array.new(pairs) do
    plain = meter.round(round_s)
    profiler.start("#{root}/profile.msgpack")
    sleep warm_s # every frame is new at first
    on = meter.round(round_s)
    result = profiler.stop
    claims << profiler.own_share(result) if profiler.respond_to?(:own_share)
    [plain, on]
  end
  puts JSON.generate([rounds.flatten << meter.round(round_s), claims])
ensure
  Process.kill(:KILL, wrk) if wrk
end
$stdout.flush
exit!(true) # a peer may try to upload at exit
