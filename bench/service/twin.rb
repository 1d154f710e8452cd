# frozen_string_literal: true

require "fiddle"
require "json"
require "socket"
require "tmpdir"
require_relative "meter"

module Bench
  module Service
    # One of two processes that serve short_app.rb side by side, each under a wrk of its own.
    class Twin
      SET_AFFINITY = Fiddle::Function.new(Fiddle::Handle::DEFAULT["sched_setaffinity"], %i[int size_t voidp], :int)

      def initialize(profiler)
        @line, far_end = UNIXSocket.pair
        @server = fork { Dir.mktmpdir("pf2c-bench") { serve(profiler, _1, far_end) } }
        far_end.close
      end

      def begin_load = @wrk = spawn("wrk", "-t1", "-c4", "-d2h", reply, out: File::NULL)

      # One of :start, :begin_round, :end_round and :stop. It gives what that step has measured.
      def ask(step) = @line.puts(step).then { reply }

      def move(server_core, load_core)
        pin(@server, server_core)
        pin(@wrk, load_core)
      end

      def finish
        Process.kill(:KILL, @wrk) if @wrk
        @line.close_write
        @line.read
        Process.kill(:KILL, @server) # a peer may try to upload at exit
      end

      private

      def reply = JSON.parse(@line.gets || abort("a server has ended"))

      def pin(pid, core)
        mask = ["#{"0" * core}1"].pack("b1024").ljust(128, "\0")
        Dir.each_child("/proc/#{pid}/task") { SET_AFFINITY.call(Integer(_1), mask.size, mask) }
      end

      def serve(profiler, root, line)
        profiler.load
        require_relative "short_app"
        require "puma"
        meter = Meter.new(ShortApp.boot(root))
        line.puts(JSON.generate(listen(meter)))
        steps = { start: -> { profiler.start("#{root}/profile.msgpack") && nil }, stop: -> { claim(profiler) },
                  begin_round: -> { meter.begin_round }, end_round: -> { meter.end_round } }
        line.each_line(chomp: true) { line.puts(JSON.generate(steps.fetch(_1.to_sym).call)) }
        FileUtils.rm_rf(root)
        line.close
        sleep
      end

      def listen(app)
        server = Puma::Server.new(app, nil, min_threads: 5, max_threads: 5)
        port = server.add_tcp_listener("127.0.0.1", 0).addr[1]
        server.run
        "http://127.0.0.1:#{port}#{ShortApp::PATH}"
      end

      def claim(profiler) = profiler.stop.then { profiler.own_share(_1) if profiler.respond_to?(:own_share) }
    end
  end
end
