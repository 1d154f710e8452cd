# frozen_string_literal: true

require_relative "../signal_queue"
require_relative "display"

module Pf2c
  module CLI
    class Top < Command
      # Keeps the screen up to date, and answers keys and the terminal's signals.
      class Console
        # The signals that end a program are left to raise, so they also cut a long reading short.
        SIGNALS = %w[WINCH TSTP CONT].freeze
        # The longest wait for the first figures of a process.
        FIRST_PERIOD_S = 0.4
        REDRAW = "\C-l"

        def initialize(source, screen, display)
          @source = source
          @screen = screen
          @view = screen.view
          @display = display
          @has_hung_up = false
        end

        def run(period_s)
          SignalQueue.trapping(SIGNALS) do |signals|
            @display.enter
            follow(signals, period_s)
          ensure
            @display.leave
          end
          print_last_screen if @source.gone?
        end

        private

        def now = Process.clock_gettime(Process::CLOCK_MONOTONIC)

        def follow(signals, period_s)
          due = now + [period_s, FIRST_PERIOD_S].min
          @is_outdated = true
          until @view.quit? || @has_hung_up || @source.gone?
            draw if @is_outdated
            wait(signals, due)
            next if now < due || @view.quit?

            due = now + period_s
            poll
          end
        end

        def draw
          width, height = @display.size
          @display.paint(@screen.frame(@source.scene, width, height))
          @is_outdated = false
        end

        # What the process did last stays in sight, above the prompt.
        def print_last_screen
          width, height = @display.size
          @display.write(@screen.snapshot(@source.scene, width:, height: [height - 1, 3].max).sub(/\n+\z/, "\n"))
        end

        def poll
          before = @source.scene
          @source.poll(hold: @view.paused?)
          @is_outdated = true unless @source.scene.same?(before)
        end

        def wait(signals, due)
          keys = @display.keyboard.to_io
          ready, = IO.select([signals.to_io, keys], nil, nil, [due - now, 0].max) # steep:ignore UnresolvedOverloading
          return unless ready

          read_keys if ready.include?(keys)
          answer(signals.pop) while signals.any_within?(0)
          @is_outdated = true
        end

        def read_keys
          keys = @display.keyboard.read or return @has_hung_up = true
          keys.each { |key| key == REDRAW ? @display.forget : @view.press(key) }
        end

        def answer(signal)
          suspend if signal == "TSTP"
          signal == "WINCH" ? @display.forget : @display.enter
        end

        # Not by SIGSTOP, which would also stop a process that no shell can continue.
        def suspend
          @display.leave
          @source.suspend do
            handler = Signal.trap("TSTP", "SYSTEM_DEFAULT")
            Process.kill("TSTP", Process.pid)
          ensure
            Signal.trap("TSTP", handler)
          end
        end
      end
    end
  end
end
