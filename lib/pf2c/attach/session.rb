# frozen_string_literal: true

require_relative "connection"
require_relative "family"
require_relative "member"

module Pf2c
  module Attach
    # A recording of a running process and, unless `children` is off, of each descendant that listens, later ones too.
    class Session
      # How long a read waits for a slow process. Its chunks then come with a later one.
      PATIENCE_S = 0.5
      # A process that does not listen is asked ever less often, down to once in this time.
      RETRY_S = 2.0
      # How long nothing may record while the first process runs. It may be restarting itself, or its workers.
      VACANCY_S = 10.0

      def self.open(pid, options)
        session = new(pid, options)
        session.attach
        yield session
      ensure
        session&.close
      end

      # On the monotonic clock.
      attr_reader :started_at

      def initialize(pid, options)
        @root = pid
        @options = options
        @family = Family.new(pid)
        @inbox = Thread::Queue.new
        @ending = Thread::Queue.new
        @lock = Thread::Mutex.new
        @members = {}
        @waiting = {}
        @settings = {}
        @warnings = []
        @losses = {}
        @generation = 0
      end

      def attach
        root = enlist(@root)
        look
        wait_until { !root.busy? }
        failure = root.failure
        go_on_without(root, failure) if failure
        @started_at = @active_at = members.filter_map(&:started_at).min || now
        wait_until(now + PATIENCE_S) { members.none?(&:busy?) }
        @watcher = Thread.new { look until @ending.pop(timeout: @family.pause_s) }
      end

      # The chunks of all the processes since the last call. With `afresh`, those of later calls can be read without
      # these; what a stalled process gives too late for that is left out. A block gets each Member::Batch instead, as
      # it comes, and late ones too.
      def read(afresh: false, within: PATIENCE_S, &)
        asked = members.reject(&:busy?).each { _1.ask(@generation, afresh ? @generation + 1 : @generation) }
        gather(asked, now + within, &).tap { @generation += 1 if afresh }
      end

      # Ends the recording, and gives the last chunks as #read does. It may be called again for those that were slow.
      def finish(within: nil, &)
        stop_watching
        gather(members.each { _1.stop(@generation) }.reject(&:stopped?), within && (now + within), &)
      end

      def close
        stop_watching
        members.each do |member|
          losses[member.pid] ||= member.stopped? ? "it is stopped" : "it did not answer in time" unless member.over?
          member.close
        end
      end

      # The processes that record now.
      def pids = members.select(&:recording?).map(&:pid)

      # By pid, the settings in force in each process that has recorded, as Connection#start gives them.
      def settings
        members.each { |member| member.settings&.then { @settings[member.pid] = _1 } }
        @settings
      end

      # Whether a process was recording already.
      def shared? = settings.each_value.any? { _1[:shared] }

      # Whether all have gone, and their chunks have been read.
      def ended?
        return false unless members.empty?

        !root_running? || now - @active_at > VACANCY_S
      end

      def root_running? = @family.running?(@root)

      # Whether it has recorded, and runs on without listening, as after an exec.
      def root_left? = settings.key?(@root) && root_running? && !Connection.listening?(@root)

      # Sentences for the user, in the order in which they arose, each once.
      attr_reader :warnings

      # By pid, why a process that was alive could not be recorded throughout.
      attr_reader :losses

      private

      def now = Process.clock_gettime(Process::CLOCK_MONOTONIC)

      def members = @lock.synchronize { @members.values }

      def enlist(pid) = @lock.synchronize { @members[pid] = Member.new(pid, @options, @inbox) }

      # Puma's master does not load the application unless it preloads it, and a container may start with a shell.
      def go_on_without(root, failure)
        raise failure unless failure.is_a?(NotListening)

        wait_until { members.any?(&:settings) || members.none?(&:busy?) }
        raise members.filter_map(&:failure).grep_v(NotListening).first || failure if members.none?(&:settings)

        warnings << "process #{root.pid} does not listen, so only its descendants are recorded"
      end

      # `take` gets each batch that comes meanwhile. Before the first read there are none.
      def wait_until(deadline = nil, take = nil)
        until yield || (deadline && now > deadline)
          batch = @inbox.pop(timeout: deadline && [deadline - now, 0].max)
          take&.call(batch) if batch
        end
      end

      def look
        family = @family.look
        absent = (@options.children ? family : family & [@root]) - members.map(&:pid)
        @waiting = absent.to_h { [_1, @waiting[_1] || [now, now]] }
        absent.each { enlist(_1) if due?(_1) && Connection.listening?(_1) }
      end

      def due?(pid)
        found_at, asked_at = @waiting.fetch(pid)
        is_due = now - asked_at >= (losses.key?(pid) ? RETRY_S : [(asked_at - found_at) / 2, RETRY_S].min)
        @waiting[pid] = [found_at, now] if is_due
        is_due
      end

      def stop_watching
        @ending << true
        @watcher&.join
      end

      def gather(asked, deadline, &block)
        chunks = "".b
        take = block || ->(batch) { chunks << batch.chunks if batch.generation == @generation }
        wait_until(deadline, take) { asked.none?(&:busy?) }
        # A member is done only after it has delivered, so its state is read first.
        over = members.select(&:over?)
        @inbox.pop&.then(&take) until @inbox.empty?
        retire(over)
        chunks
      end

      def retire(over)
        @active_at = now if settings.keys.intersect?(members.map(&:pid))
        over.each do |member|
          note_failure(member)
          @lock.synchronize { @members.delete(member.pid) }
        end
      end

      def note_failure(member)
        case (failure = member.failure)
        when nil then nil
        when Gone, NotListening
          warn_once("process #{member.pid} ended abruptly, so its last moments are missing") if member.settings
        else lose(member.pid, Output.reason(failure))
        end
      end

      def lose(pid, sentence)
        losses[pid] ||= sentence.sub(/\Aprocess #{pid}(?:: it)?(?= )/, "it").delete_prefix("process #{pid}: ")
        warn_once(sentence)
      end

      def warn_once(sentence) = (warnings << sentence unless warnings.include?(sentence))
    end
  end
end
