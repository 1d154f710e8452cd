# frozen_string_literal: true

# `rake sanitized` runs this beside the integration specs, which would pass on the ordinary engine too.
RSpec.describe "the engine under test", :programs, :tmpdir do
  include NativePrograms

  let(:print_maps) { 'puts File.read("/proc/self/maps")' }

  it "is the sanitized one, however a spec reaches it" do
    stacks_of('File.write("maps", File.read("/proc/self/maps"))')
    maps = [File.read("/proc/self/maps"), File.read("maps"), run_ruby(print_maps, "-rpf2c").output,
            record(print_maps).output, record("system(RbConfig.ruby, '-e', #{print_maps.dump})").output]
    engines = maps.map { _1.scan(%r{/.*/pf2c\.so$}).uniq }
    expect(engines).to all(match([start_with(Programs::ROOT)]))
    expect(engines.flatten.uniq.map { run("nm", "-Du", _1).output }).to all(match(/__ubsan_handle_\w+_abort/))
  end
end
