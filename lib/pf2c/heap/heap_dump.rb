# frozen_string_literal: true

require_relative "../boot/linux_only"
require_relative "../boot/unknown_ruby"
require_relative "../output/output"

module Pf2c
  # One heap dump, which another process writes. It takes no lock and loads no file, so a trap handler may ask for one.
  class HeapDump
    POLL_S = 0.005
    ALTERNATIVE = "pf2c heap also reads what ObjectSpace.dump_all writes"

    class << self
      def write(path)
        raise Error, "#{LinuxOnly.refusal("Pf2c.dump_heap")}. #{ALTERNATIVE}" unless LinuxOnly.available?
        raise Error, "#{UnknownRuby.refusal("Pf2c.dump_heap")}. #{ALTERNATIVE}" if UnknownRuby.running?

        check_ractors
        file = resolved(path)
        new(file, Native::HeapDump.start(file, Output.new(file).gzip?, labels))
      end

      private

      def check_ractors
        return if Native::HeapDump.stops_ractors? || Ractor.count == 1

        raise Error, "dumping the heap while other Ractors run needs Ruby 4.0 or later"
      end

      # Absolute, since the program may change its directory. /dev/stdout is refused: the dump would replace a log.
      def resolved(path)
        raise TypeError if path.is_a?(IO) || Output.new(File.absolute_path(path)).descriptor

        File.realdirpath(path)
      rescue TypeError, ArgumentError, EncodingError
        raise Error, "#{path.inspect} is not a path to dump the heap to"
      rescue SystemCallError => e
        raise Error, "cannot dump the heap to #{Output.printable(File.path(path))}: #{Output.reason(e)}"
      end

      # The names that only Ruby can find, in one flat list of holder, name and object. A root is nil.
      def labels
        threads = Thread.list
        list = [] #: Array[untyped]
        threads.each { |thread| list.push(nil, title_of(thread), thread) }
        TOPLEVEL_BINDING.local_variables.each do |name|
          list.push(nil, "top-level local #{name}", TOPLEVEL_BINDING.local_variable_get(name))
        end
        threads.each { |thread| add_locals(list, thread) }
        list
      end

      def title_of(thread)
        return "main thread" if thread == Thread.main

        thread.name ? "thread \"#{thread.name}\"" : "unnamed thread"
      end

      def add_locals(list, thread)
        thread.keys.each { |key| list.push(thread, "[#{key.inspect}]", thread[key]) } # rubocop:disable Style/HashEachMethods
        thread.thread_variables.each do |key|
          list.push(thread, "thread variable #{key.inspect}", thread.thread_variable_get(key))
        end
      end
    end

    # Where the dump will be.
    attr_reader :path

    def initialize(path, process)
      @path = path.freeze
      @process = process
    end

    # Whether it has ended, well or not.
    def done? = !@process.outcome.nil?

    # Gives the path once the file is whole, or raises Pf2c::Error.
    def wait
      sleep POLL_S until done?
      outcome = @process.outcome
      outcome.is_a?(String) ? raise(Error, Output.printable(outcome)) : path
    end

    def inspect = "#<Pf2c heap dump #{path.inspect}#{", running" unless done?}>"
  end
  private_constant :HeapDump
end
