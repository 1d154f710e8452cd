# frozen_string_literal: true

# The example application, each of whose workers takes orders on a Unix socket: "start", "stop" or "read".
# Each answer is the number of requests served and the process's CPU time, which takes in the profiler's threads.
require "socket"
require_relative "../../examples/rails_app/config/environment"

served = 0
obey = lambda do |line|
  while (order = line.gets(chomp: true))
    Pf2c.start(time_mode: :wall, out: File.join(Shop::STORAGE, "#{Process.pid}.msgpack")) if order == "start"
    Pf2c.stop if order == "stop"
    line.puts "#{served} #{Process.clock_gettime(Process::CLOCK_PROCESS_CPUTIME_ID)}"
  end
end

ActiveSupport::ForkTracker.after_fork do
  server = UNIXServer.new(File.join(Shop::STORAGE, "#{Process.pid}.sock"))
  Thread.new { obey.call(server.accept) }
end

run(lambda do |env|
  served += 1
  Rails.application.call(env)
end)
