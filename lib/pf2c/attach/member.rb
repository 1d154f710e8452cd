# frozen_string_literal: true

require_relative "connection"

module Pf2c
  module Attach
    # One process of a Session. It is talked to on a thread of its own, so that one that stalls holds up no other.
    class Member
      # `generation` counts the session's fresh starts; the chunks need no others than those of their own.
      Batch = Data.define(:chunks, :generation)

      # `settings` are those in force, once it records. `failure` is the error that has ended it.
      attr_reader :pid, :settings, :started_at, :failure

      # `inbox` gets each Batch, and nil whenever the member's state has changed.
      def initialize(pid, options, inbox)
        @pid = pid
        @inbox = inbox
        @requests = Thread::Queue.new
        @is_busy = true
        @is_over = false
        @thread = Thread.new { run(options) }
      end

      # Whether the process has yet to answer.
      def busy? = !@is_over && (@is_busy || @requests.closed?)

      # By SIGSTOP or a debugger, so that no answer is on its way.
      def stopped? = Target.new(pid).stopped?

      def over? = @is_over

      def recording? = !@settings.nil? && !@is_over

      # Asks for the chunks so far. The session is in the generation `present`, and goes on in `following`.
      def ask(present, following)
        return if busy? || over?

        @is_busy = true
        @requests << [present, following]
      end

      # Asks for the last chunks.
      def stop(present)
        @last_generation = present
        @requests.close
      end

      def close = @thread.kill&.join

      private

      def run(options)
        Connection.open(pid) do |connection|
          in_force = connection.start(options)
          @started_at = Process.clock_gettime(Process::CLOCK_MONOTONIC)
          @settings = in_force
          serve(connection) until connection.ended? || over?
        end
      rescue Gone => e
        @failure = settings && answers? ? Error.new("process #{pid} hung up, as it does on a silent client") : e
      rescue Error, SystemCallError => e
        @failure = e
      ensure
        @is_over = true
        @inbox << nil
      end

      def answers?
        Connection.open(pid) { true }
      rescue Error, SystemCallError
        false
      end

      def serve(connection)
        @is_busy = false
        @inbox << nil
        present, following = @requests.pop
        return finish(connection) unless present && following

        # One that was busy at a fresh start makes up for it now.
        generation = @generation || present
        @inbox << Batch.new(connection.read(afresh: generation != following), generation)
        @generation = following
      end

      def finish(connection)
        @inbox << Batch.new(connection.finish, @generation || @last_generation)
        @is_over = true
      end
    end
  end
end
