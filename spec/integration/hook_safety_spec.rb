# frozen_string_literal: true

RSpec.describe "the hooks on the GC, on new objects and on threads", :programs, :tmpdir do
  # Each has been read in CRuby's source: as pf2c calls it, it neither makes an object nor raises.
  let(:safe_calls) do
    collector = %w[rb_during_gc rb_gc_count rb_gc_latest_gc_info rb_gc_location rb_gc_mark rb_gc_obj_slot_size
                   rb_gc_object_metadata rb_gc_stat rb_obj_gc_flags]
    names = %w[rb_ascii8bit_encindex rb_class_attached_object rb_class_path_cached rb_class_real rb_enc_from_index
               rb_id2str rb_profile_frame_absolute_path rb_profile_frame_first_lineno rb_profile_frame_label
               rb_profile_frame_method_name rb_profile_frame_path rb_profile_frame_singleton_method_p
               rb_usascii_encindex rb_utf8_encindex]
    threads = %w[rb_errno_ptr rb_postponed_job_trigger rb_profile_thread_frames rb_ractor_local_storage_ptr
                 rb_sourcefile rb_sourceline rb_thread_current ruby_native_thread_p ruby_stack_check
                 ruby_thread_has_gvl_p]
    # A hook may take itself out. The function that does so can also put one in, but not from there.
    hooks = %w[rb_add_event_hook rb_add_event_hook2 rb_remove_event_hook rb_tracearg_object]
    collector + names + threads + hooks + %w[rb_cRactor rb_class_inherited_p]
  end

  # With a section for each function, its relocations say what it calls. A static function goes by its file too.
  def call_graph
    includes = [File.join(Programs::ROOT, "ext/pf2c"), *RbConfig::CONFIG.values_at("rubyhdrdir", "rubyarchhdrdir")]
    sources = Dir[File.join(Programs::ROOT, "ext/pf2c/engine/{engine,{cruby,drain,sampler,sources}/*}.c")]
    flags = %w[-O1 -c -w -fPIC -D_GNU_SOURCE -DNDEBUG -ffunction-sections]
    expect(run("cc", *flags, *includes.map { "-I#{_1}" }, *sources)).to have_attributes(errors: "", status: be_success)
    Dir["*.o"].flat_map { functions_in(_1) }.to_h
  end

  def functions_in(file)
    run("objdump", "-r", file).output.scan(/^RELOCATION RECORDS FOR \[\.text\.(\S+)\]:\n(.*?)\n\n/m).map do |name, rows|
      callees = rows.scan(/^\h+ \S+ +(?:\.text\.)?([\w.]+)/).flatten
      [name, *callees].map { _1.match?(/\A(pf2c|rb|ruby)_/) ? _1 : "#{file} #{_1}" }.then { [_1.first, _1.drop(1)] }
    end
  end

  it "call nothing of the VM's that can make an object or raise", :once do
    graph = call_graph
    reached = graph.keys.grep(/ (on_(gc|object|new_object|thread|event|thread_event)|(mark|compact)(_root|_block)?)\z/)
    reached += %w[pf2c_drain_follow_moves pf2c_counted_record]
    reached.each { |function| reached.concat(graph.fetch(function, []).uniq - reached) }
    called = reached.grep(/\A(rb|ruby)_/)
    expect(called).to include("rb_gc_stat", "rb_profile_frame_label", "rb_sourcefile")
    expect(called - safe_calls).to be_empty
  end

  it "make no Bignum while Ractors allocate, and the count of live slots stays a true one", :any_jit do
    expect(record(<<~RUBY, ruby: %w[-W0])).to have_attributes(output: "done\n", errors: "")
      25.times do
        ractors = Array.new(3) { Ractor.new { 60_000.times { "n\#{_1}" } } }
        20_000.times { [_1.to_s] }
        ractors.each { _1.respond_to?(:value) ? _1.value : _1.take }
      end
      puts "done"
    RUBY
    json = StringIO.new.tap { Pf2c::Profile.load("profile.msgpack").write(_1, format: :firefox) }.string
    steps = JSON.parse(json).fetch("counters").find { _1["name"] == "live slots" }.dig("samples", "count")
    expect(steps.each_index.map { steps[.._1].sum }).to all(be_between(0, 10_000_000))
  end

  it "ask a collector other than CRuby's for nothing that it lacks, and pin frames there only until they are drained",
     :layout do
    NativePrograms.build("other_collector", "other.so")
    preload = [*ENV.fetch("LD_PRELOAD", nil), File.expand_path("other.so")].join(" ")
    refusal, alive = answer_of(<<~RUBY, env: { "LD_PRELOAD" => preload })
      class Doomed; end
      module Role; def perform = burn(5); end
      refusal = (Pf2c.start(retained: true) rescue $!.message)
      Pf2c.start(out: "profile.msgpack", interval_ms: 1)
      Thread.new { 20.times { Doomed.new.extend(Role).perform; GC.start } }.join
      Pf2c.snapshot
      GC.start
      answer [refusal, ObjectSpace.each_object(Doomed).count]
      Pf2c.stop
    RUBY
    expect(refusal).to include("garbage collector")
    expect(alive).to be <= 3
    expect(stacks.ms("Role#perform")).to be > 60
  end
end
