# frozen_string_literal: true

require_relative "../attach/connection"
require_relative "../attach/family"
require_relative "command"

module Pf2c
  module CLI
    class Threads < Command
      BANNER = <<~TEXT
        Usage: pf2c threads [options] PID

        Shows what each thread and suspended fiber of a running process is doing, and who holds what it waits for.
        The process must have `require "pf2c/listen"`. Its descendants that listen are shown too.
      TEXT
      LARGEST_PID = (2**31) - 1

      def run(argv)
        options = text_options(nil).merge(full: false, json: false, children: true)
        pid = pid_in(parse_with_pid(argv, BANNER) { |parser| add_flags(parser, options) })
        dumps = dumps_of(pid, options[:children] ? descendants_of(pid) : [])
        options[:working_directory] = directory_of(dumps.keys.fetch(0)) || working_directory
        text = model_of(dumps).threads_text(dumps.keys, options)
        write_output(nil) { |io| io.write(text) }
        0
      end

      private

      def add_flags(parser, options)
        parser.on("--full", "Every thread, and every frame of each stack") { options[:full] = true }
        parser.on("--json", "All of that as JSON, for programs") { options[:json] = true }
        parser.on("--no-children", "Leave out the processes that it has started") { options[:children] = false }
      end

      def pid_in(arguments)
        raise UsageError, "give the pid of one process, as in pf2c threads 4242" unless arguments.size == 1

        pid = Integer(arguments.fetch(0), 10, exception: false)
        pid&.between?(1, LARGEST_PID) ? pid : raise(UsageError, "\"#{arguments.first}\" is not a pid")
      end

      def descendants_of(pid) = (Attach::Family.new(pid).look - [pid]).select { Attach::Connection.listening?(_1) }

      # By pid. All are asked at once, so that one that is slow costs its time only once.
      def dumps_of(pid, descendants)
        asking = [pid, *descendants].to_h { |one| [one, Thread.new { dump_or_failure(one) }] }
        answers = asking.transform_values(&:value)
        dumps = answers.select { |_, answer| answer.is_a?(String) }
        raise answers.fetch(pid) if dumps.empty?

        answers.except(*dumps.keys).each { |one, failure| warn_of(one, failure) }
        dumps
      end

      def dump_or_failure(pid)
        Attach::Connection.open(pid, &:threads)
      rescue Error, SystemCallError => e
        e
      end

      def warn_of(pid, failure)
        is_deaf = failure.is_a?(Attach::NotListening)
        reason = is_deaf ? "process #{pid} does not listen, so only its descendants are shown" : failure.message
        err.puts "pf2c: warning: #{Output.printable(reason)}"
      end

      def model_of(dumps)
        dumps.each_with_object(Native::Model.new) do |(pid, dump), model|
          input = model.open("the answer of process #{pid}")
          model.feed(input, dump).finish(input)
        end
      end

      # The application's paths are shown from there.
      def directory_of(pid)
        File.readlink("/proc/#{pid}/cwd")
      rescue SystemCallError
        nil
      end
    end
  end
end
