# frozen_string_literal: true

require "fiddle"
require "json"
require "puma"
require "puma/server"
require "socket"
require "tmpdir"
require_relative "meter"
require_relative "short_app"

module Bench
  module Service
    # One of two processes that serve short_app.rb side by side, each under a wrk of its own.
    class Twin
      SET_AFFINITY = Fiddle::Function.new(Fiddle::Handle::DEFAULT["sched_setaffinity"], %i[int size_t voidp], :int)

      def initialize(profiler)
        @root = Dir.mktmpdir("pf2c-bench")
        @line, far_end = UNIXSocket.pair
        @server = fork { serve(profiler, far_end) }
        far_end.close
      end

      def begin_load = @wrk = spawn("wrk", "-t1", "-c4", "-d1h", reply, out: File::NULL)

      # Calls a method of its Meter.
      def ask(step) = @line.puts(step).then { reply }

      def move(server_core, load_core)
        pin(@server, server_core)
        pin(@wrk, load_core)
      end

      # By force, since a peer may try to upload at exit.
      def finish
        [@wrk, @server].compact.each { Process.kill(:KILL, _1) && Process.wait(_1) }
        FileUtils.rm_rf(@root)
      end

      private

      def reply = JSON.parse(@line.gets || abort("a server has ended"))

      def pin(pid, core)
        mask = ["1".rjust(core + 1, "0").ljust(1024, "0")].pack("b*")
        Dir.each_child("/proc/#{pid}/task") { SET_AFFINITY.call(Integer(_1), mask.size, mask) }
      end

      def serve(profiler, line)
        profiler.load
        meter = Meter.new(ShortApp.boot(@root), profiler)
        server = Puma::Server.new(meter, nil, min_threads: 5, max_threads: 5)
        port = server.add_tcp_listener("127.0.0.1", 0).addr[1]
        server.run
        Thread.pass until Thread.list.all?(&:native_thread_id)
        profiler.start("#{@root}/profile.msgpack")
        line.puts(JSON.generate("http://127.0.0.1:#{port}#{ShortApp::PATH}"))
        line.each_line(chomp: true) { line.puts(JSON.generate(meter.public_send(_1))) }
      end
    end
  end
end
