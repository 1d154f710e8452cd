# frozen_string_literal: true

module Bench
  # What the overhead is measured on. #prepare runs once in each process, and #work does `units` equal pieces of work.
  module Workloads
    # Turns the comments of a file of the standard library into HTML, 100 frames down.
    class Rdoc
      def self.mode = :cpu

      def prepare
        gem "rdoc", "< 8" # the one that comes with Ruby; Rails installs a later one, with another interface
        require "rdoc"
        source = File.read(File.join(RbConfig::CONFIG["rubylibdir"], "optparse.rb"), encoding: "UTF-8")
        @text = source.scan(/^ *# ?(.*\n)/).first(250).join
        @options = RDoc::Options.new
      end

      def work(units, depth = 100)
        return work(units, depth - 1) if depth.positive?

        units.times { RDoc::Markup::ToHtml.new(@options).convert(@text) }
      end
    end

    # One frame that stays in a loop, which a profiler can throw out of compiled code.
    class HotLoop
      def self.mode = :cpu
      def prepare = 100.times { count(1000) }
      def work(units) = count(units * 100_000)

      def count(steps)
        result = 0
        result ^= steps while (steps -= 1) >= 0
        result
      end
    end

    class IdleThreads < HotLoop
      def self.mode = :wall

      def prepare
        super
        threads = Array.new(1000) { Thread.new { sleep } }
        Thread.pass until threads.all?(&:stop?)
      end
    end

    # Nearly all of its time goes into handing over the GVL.
    class QueuePair
      def self.mode = :wall

      def prepare
        @requests = Queue.new
        @replies = Queue.new
        Thread.new { loop { @replies << @requests.pop } }
      end

      def work(units)
        (units * 50).times do |number|
          @requests << number
          @replies.pop
        end
      end
    end

    ALL = { "rdoc" => Rdoc, "yjit_loop" => HotLoop, "idle_threads" => IdleThreads, "queue_pair" => QueuePair }.freeze
  end
end
