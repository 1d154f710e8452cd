# frozen_string_literal: true

require_relative "../boot/engine"

module Pf2c
  # The ways in which the running recording stops. They are class methods of Recording.
  module Stopping
    # Writing `out` may wait for a reader, so interrupts get through. The spool then stays.
    def stop
      recording = nil #: Recording?
      halt_for_good { (recording = _1).take_profile }
      recording&.finish
    ensure
      Thread.handle_interrupt(Object => :never) { recording&.discard_spool }
    end

    # Stops without making a Profile.
    def leave = halt_for_good(&:keep_bytes_for_windows)

    # Stops the running recording, if any, where there is nobody to raise to. Returns it, to be resumed.
    def pause(saves: true)
      return unless Native::Sampler.running? && ProcessHooks.main_ractor?

      Native::Sampler.end_counting
      Native::Sampler.refresh if saves
      halt(keeps_gvl: true).tap { |recording| recording.save_quietly if saves }
    rescue Error
      nil # another thread has just stopped it
    end

    # In a finalizer, where Ruby would drop the exception of a signal that comes while the profile is written.
    def end_at_exit
      pause&.discard_spool
    rescue SignalException => e
      Signal.trap(e.signo, "SYSTEM_DEFAULT")
      Process.kill(e.signo, Process.pid)
    end

    private

    # A Timeout or a Thread#kill waits until the profile is safe.
    def halt_for_good
      Native::Sampler.end_counting # first, or our own objects are counted
      Thread.handle_interrupt(Object => :never) do
        Native::Sampler.refresh
        Native::Sampler.recording&.note_what_goes_on
        yield halt(keeps_gvl: false)
      end
    end

    def halt(keeps_gvl:)
      recording, unwritten, failure, answers = Native::Sampler.stop(keeps_gvl)
      recording.halted(unwritten, failure, answers)
    end
  end
  private_constant :Stopping
end
