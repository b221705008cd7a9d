//! Safe code cannot make the driver follow a bad pointer, or write under a borrowed slice.

use common::cl::{Context, Grid, Program, transfer};
use common::{args, device};

fn doubler() -> (Context, Program) {
    let context =
        Context::new(device::all().unwrap().iter().find(|device| device.is_cpu()).unwrap(), None).unwrap();
    let program = context.build("kernel void twice(global uint *x, ulong i) { x[i] *= 2; }", "-w").unwrap();
    (context, program)
}

#[test]
fn a_number_and_a_buffer_cannot_take_each_others_place() {
    let (context, program) = doubler();
    let (buffer, grid) = (context.buffer_from(&[21u32]).unwrap(), Grid::groups(1, 1));
    assert!(program.launch("twice", grid, args![8usize, 0usize]).is_err());
    assert!(program.launch("twice", grid, args![&buffer, &buffer]).is_err());
    let mut launch = program.launch("twice", grid, args![&buffer, 0usize]).unwrap();
    assert!(
        launch.set(0, 8usize).is_err() && launch.set(0, 1.5f64).is_err() && launch.set(2, 0usize).is_err()
    );
    launch.enqueue(&context.queue).unwrap();
    assert_eq!(buffer.to_vec().unwrap(), [42]);
}

#[test]
fn a_mapped_buffer_is_the_devices_only_while_it_is_lent() {
    let (context, program) = doubler();
    let mut mapped = context.mapped::<u32>(1, &context.queue).unwrap();
    let handle = mapped.lend().unwrap().clone();
    let launch = program.launch("twice", Grid::groups(1, 1), args![&handle, 0usize]).unwrap();
    mapped.reclaim().unwrap();
    let values = mapped.values_mut();
    assert!(
        launch.enqueue(&context.queue).is_err() && handle.write(&[1]).is_err() && handle.poison().is_err()
    );
    values[0] = 21;

    mapped.lend().unwrap();
    let other = [context.new_queue().unwrap()];
    assert!(launch.enqueue(&other[0]).is_err());
    assert!(transfer(&other, |transfers| transfers.upload(0, &[1], &handle).map(drop)).is_err());
    launch.enqueue(&context.queue).unwrap();
    mapped.reclaim().unwrap();
    assert_eq!(mapped.values(), [42]);
}

#[test]
fn a_buffer_is_neither_reclaimed_nor_written_while_it_is_inspected() {
    let (context, _) = doubler();
    let mut mapped = Some(context.mapped::<u32>(1, &context.queue).unwrap());
    let (handle, mut refusals) = (mapped.as_mut().unwrap().lend().unwrap().clone(), Vec::new());
    let meddle = |_, _: &[u32]| {
        refusals.push(mapped.take().unwrap().reclaim().is_err());
        refusals.push(handle.write(&[1]).is_err());
    };
    handle.inspect(&context, 1, meddle).unwrap();
    assert_eq!((refusals, handle.to_vec().unwrap()), (vec![true; 2], vec![0]));
}

#[test]
fn a_guard_band_is_read_only_while_its_buffer_is_lent() {
    let (context, program) = doubler();
    let mut mapped = context.mapped::<u32>(1, &context.queue).unwrap();
    assert_eq!(context.violation().unwrap(), None, "no kernel has had it");
    let past_the_end = program.launch("twice", Grid::groups(1, 1), args![mapped.lend().unwrap(), 1usize]);
    past_the_end.unwrap().enqueue(&context.queue).unwrap();
    mapped.reclaim().unwrap();
    assert!(context.violation().is_err());
    mapped.lend().unwrap();
    assert!(context.violation().unwrap().unwrap().contains("past the end"));
}
