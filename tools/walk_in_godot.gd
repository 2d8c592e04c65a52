# The walker of walk_in_godot.py: a plain capsule, which neither jumps nor is lifted over steps.
extends SceneTree

const RADIUS = 0.3  # m
const HEIGHT = 1.8  # m
const SPEED = 1.4  # m/s
const GRAVITY = 9.8  # m/s²
const ARRIVED = 0.2  # m from a spawn point
const PATIENCE = 2.0  # Times as long as a leg should take.


func _initialize():
	var world = load("res://world.glb").instantiate()
	root.add_child(world)
	await physics_frame
	var spawns = world.find_children("spawn_*")
	spawns.sort_custom(func(one, other): return str(one.name) < str(other.name))
	if spawns.size() < 2:
		printerr("The file has fewer than two spawn points.")
		quit(2)
	elif OS.get_cmdline_user_args():
		await photograph(spawns[0], OS.get_cmdline_user_args()[0])
		quit()
	else:
		var report = await walk(spawns)
		report["static_bodies"] = world.find_children("*", "StaticBody3D").size()
		report["godot"] = Engine.get_version_info().string
		print(JSON.stringify(report))
		quit(0 if report.reached == spawns[-1].name else 1)


func photograph(spawn, path):
	var camera = Camera3D.new()
	spawn.add_child(camera)
	camera.position.y = HEIGHT - 0.1
	camera.make_current()
	await RenderingServer.frame_post_draw
	await RenderingServer.frame_post_draw
	root.get_texture().get_image().save_png(path)


func walk(spawns):
	var body = CharacterBody3D.new()
	var capsule = CollisionShape3D.new()
	capsule.shape = CapsuleShape3D.new()
	capsule.shape.radius = RADIUS
	capsule.shape.height = HEIGHT
	capsule.position.y = HEIGHT / 2
	body.add_child(capsule)
	body.position = spawns[0].global_position + Vector3.UP * 0.05
	root.add_child(body)
	var report = {"reached": spawns[0].name, "seconds": 0.0, "seconds_in_the_air": 0.0}
	var step = 1.0 / Engine.physics_ticks_per_second
	for spawn in spawns.slice(1):
		var way = spawn.global_position - body.position
		var deadline = report.seconds + PATIENCE * way.length() / SPEED + 1
		while way.length() > ARRIVED and report.seconds < deadline:
			await physics_frame
			var falling = 0.0 if body.is_on_floor() else body.velocity.y - GRAVITY * step
			body.velocity = Vector3(way.x, 0, way.z).normalized() * SPEED + Vector3.UP * falling
			body.move_and_slide()
			report.seconds += step
			report.seconds_in_the_air += 0.0 if body.is_on_floor() else step
			way = spawn.global_position - body.position
		if way.length() > ARRIVED:
			break
		report.reached = spawn.name
	report["ended_at"] = [body.position.x, body.position.y, body.position.z]
	return report
